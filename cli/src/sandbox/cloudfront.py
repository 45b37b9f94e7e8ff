"""Corrects how CloudFront reads from its S3 and function URL origins."""

from typing import Any

from chunked import ChunkedBody
from ministack.services import cloudfront

original_get_object_key = cloudfront._s3_object_key
original_fetch_function_url = cloudfront._fetch_from_function_url_origin


def get_object_key(origin: dict, uri: str) -> str:
    """S3 decodes `+` in a path to a space, and `%2B` to a plus."""
    return original_get_object_key(origin, uri.replace("+", "%20"))


async def fetch_function_url(host: str, origin: dict, *rest: Any) -> tuple:
    """OriginReadTimeout also limits the interval between two chunks of the body."""
    status, reason, headers, body = await original_fetch_function_url(host, origin, *rest)
    if isinstance(body, ChunkedBody):
        body.read_timeout_seconds = origin.get("read_timeout", 30)
    return status, reason, headers, body


def install_patches() -> None:
    cloudfront._s3_object_key = get_object_key
    cloudfront._fetch_from_function_url_origin = fetch_function_url
