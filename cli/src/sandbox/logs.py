"""Gives every CloudWatch Logs event the `eventId` that FilterLogEvents returns."""

from ministack.core.responses import new_uuid
from ministack.services import cloudwatch_logs

original_append_events = cloudwatch_logs._append_log_events


def append_events_with_ids(stream: dict, events: list[dict]) -> None:
    original_append_events(stream, [{"eventId": new_uuid(), **event} for event in events])


def install_patches() -> None:
    cloudwatch_logs._append_log_events = append_events_with_ids
