"""Creates a hosted zone on first use, because the user's zone exists only in their AWS account."""

from ministack.services import route53

original_get_zone = route53._get_hosted_zone


def get_or_create_zone(zone_id: str) -> tuple:
    """A new zone is the DNS root, so it accepts a record of any name."""
    if zone_id not in route53._zones:
        zone = {"id": zone_id, "name": ".", "caller_reference": zone_id, "comment": "", "private": False}
        route53._zones[zone_id], route53._records[zone_id] = zone, []
    return original_get_zone(zone_id)


def install_patches() -> None:
    route53._get_hosted_zone = get_or_create_zone
