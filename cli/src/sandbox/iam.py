"""Gives each request the IAM action and resource that AWS evaluates, and logs each distinct decision."""

import functools
import json
import os
from typing import Any
from urllib.parse import unquote

from ministack import app
from ministack.core import iam_actions, iam_evaluator
from ministack.core.responses import get_account_id

original_extract_action = iam_actions.extract_iam_action
original_extract_resource = iam_actions.extract_resource_arn
original_enforce = iam_evaluator.enforce
original_pin_origin = app.pin_request_origin


def extract_action(service: str, method: str, path: str, *rest: Any) -> str | None:
    """Adds the operations that MiniStack does not authorize, or authorizes under another action."""
    if path.endswith("/converse-stream"):
        return "bedrock:InvokeModelWithResponseStream"
    if service == "bedrock" and path.startswith("/foundation-model-availability/"):
        return "bedrock:GetFoundationModelAvailability"
    if service == "lambda" and "/account-settings" in path:
        return "lambda:GetAccountSettings"
    return original_extract_action(service, method, path, *rest)


def extract_resource(
    service: str, method: str, path: str, headers: dict, body: bytes, query: dict, region: str, account: str
) -> str:
    """MiniStack puts every schedule in the default group, and uses the cluster as the resource of every ECS call."""
    if path.endswith("/converse-stream"):
        model = unquote(path.removeprefix("/model/").removesuffix("/converse-stream"))
        is_profile = model.split(".")[0] in ("global", "us", "eu", "apac")
        resource_type = f"{account}:inference-profile" if is_profile else ":foundation-model"
        return model if model.startswith("arn:") else f"arn:aws:bedrock:{region}:{resource_type}/{model}"
    default_arn = original_extract_resource(service, method, path, headers, body, query, region, account)
    if service not in ("scheduler", "ecs"):
        return default_arn
    request = json.loads(body or "{}")
    if service == "scheduler":
        group = request.get("GroupName") or "".join(query.get("groupName", "default"))
        return default_arn.replace("schedule/default/", f"schedule/{group}/")
    if headers.get("x-amz-target", "").endswith(".RunTask"):
        return f"arn:aws:ecs:{region}:{account}:task-definition/{request['taskDefinition']}"
    return request.get("task") or next(iter(request.get("tasks", [])), default_arn)


@functools.cache
def log_decision_once(access_key: str, action: str, resource: str, is_allowed: bool) -> None:
    """The caller is a role name or, for the account root, the dummy `access_key`."""
    arn = getattr(iam_evaluator.resolve_credential(access_key, get_account_id()), "principal_arn", "")
    caller = arn.split("/")[-2] if ":assumed-role/" in arn else access_key if arn.endswith(":root") else "unknown"
    decision = "allowed" if is_allowed else "denied"
    os.write(1, f"iam {decision} {caller or 'anybody'} {action} {resource}\n".encode())


def enforce_and_log(
    access_key: str,
    action: str,
    service: str,
    region: str,
    resource_arn: str = "*",
    service_context: dict | None = None,
) -> Any:
    denial = original_enforce(access_key, action, service, region, resource_arn, service_context)
    log_decision_once(access_key or "", action, resource_arn, denial is None)
    return denial


def pin_secure_origin(address: str, _is_secure: bool) -> None:
    """Sets aws:SecureTransport on every request: our bucket policies deny plain HTTP, and the sandbox has no TLS."""
    original_pin_origin(address, True)


def install_patches() -> None:
    iam_actions.extract_iam_action = extract_action
    iam_actions.extract_resource_arn = extract_resource
    iam_evaluator.enforce = enforce_and_log
    app.pin_request_origin = pin_secure_origin
