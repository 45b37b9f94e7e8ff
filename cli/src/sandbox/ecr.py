"""ECR's layer and image API, with layers stored on disk, and a read-only /v2 registry over the same data."""

import base64
import functools
import hashlib
import json
import re
import shutil
import time
from collections.abc import AsyncGenerator, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from chunked import ChunkedBody
from ministack.core.responses import error_response_json, json_response, new_uuid
from ministack.services import ecr

MEBIBYTE = 1024 * 1024
MINIMUM_PART_SIZE = 5 * MEBIBYTE
RECOMMENDED_PART_SIZE = 10 * MEBIBYTE
MAXIMUM_PART_SIZE = 20 * MEBIBYTE
MAXIMUM_BATCH_SIZE = 100
DEFAULT_PAGE_SIZE = 100
DIGEST_PATTERN = re.compile(r"sha256:[0-9a-f]{64}")
STORAGE_DIRECTORY = Path("ecr").absolute()

original_delete_repository = ecr._delete_repository
original_handle_registry_request = ecr.handle_registry_request
original_reset = ecr.reset


class ApiError(Exception):
    """`members` are the fields that the exception has in the service model, besides `message`."""

    def __init__(self, code: str, message: str, **members: Any) -> None:
        super().__init__(message)
        self.response = error_response_json(code, message, 400, members)


@dataclass
class Upload:
    path: Path
    part_sizes: list[int] = field(default_factory=list)
    hasher: Any = field(default_factory=hashlib.sha256)


uploads: dict[str, Upload] = {}


class Repository:
    """A view of MiniStack's record of the repository `name`, and of its layer files."""

    def __init__(self, name: str) -> None:
        if name not in ecr._repositories:
            message = f"The repository with name '{name}' does not exist in the registry with id '{ecr._registry_id()}'"
            raise ApiError("RepositoryNotFoundException", message)
        self.name = name
        self.record = ecr._repositories[name]
        self.images: list[dict] = ecr._images[name]
        self.directory = get_repository_directory(name)
        self.identity = {"registryId": self.record["registryId"], "repositoryName": name}

    def find_layer(self, digest: str) -> Path | None:
        path = self.directory / digest
        return path if DIGEST_PATTERN.fullmatch(digest) and path.exists() else None

    def find_image(self, digest: str | None = None, tag: str | None = None) -> dict | None:
        """Returns the image that matches each of `digest` and `tag` that is given."""
        for image in self.images:
            if (digest or tag) and digest in (None, image["imageDigest"]) and tag in (None, *image["imageTags"]):
                return image
        return None

    def get_upload(self, upload_id: str) -> Upload:
        upload = uploads.get(upload_id)
        if upload is None or upload.path.parent != self.directory or not upload.path.exists():
            raise ApiError("UploadNotFoundException", f"Upload '{upload_id}' does not exist in '{self.name}'")
        return upload


def get_repository_directory(name: str) -> Path:
    return STORAGE_DIRECTORY / hashlib.sha256(ecr._repo_arn(name).encode()).hexdigest()


def get_parameter(request: dict, name: str) -> Any:
    if request.get(name) is None:
        raise ApiError("InvalidParameterException", f"Invalid parameter at '{name}': must not be null")
    return request[name]


def get_batch(request: dict, name: str) -> list:
    batch = get_parameter(request, name)
    if not 1 <= len(batch) <= MAXIMUM_BATCH_SIZE:
        message = f"Invalid parameter at '{name}': length must be 1 to {MAXIMUM_BATCH_SIZE}, got {len(batch)}"
        raise ApiError("InvalidParameterException", message)
    return batch


def check_layer_availability(repository: Repository, request: dict) -> dict:
    layers, failures = [], []
    for digest in get_batch(request, "layerDigests"):
        if not DIGEST_PATTERN.fullmatch(digest):
            code = "InvalidLayerDigest" if digest else "MissingLayerDigest"
            failures.append({"layerDigest": digest, "failureCode": code, "failureReason": "Invalid layer digest"})
        elif path := repository.find_layer(digest):
            layers.append({"layerDigest": digest, "layerAvailability": "AVAILABLE", "layerSize": path.stat().st_size})
        else:
            layers.append({"layerDigest": digest, "layerAvailability": "UNAVAILABLE"})
    return {"layers": layers, "failures": failures}


def initiate_layer_upload(repository: Repository, _request: dict) -> dict:
    upload_id = new_uuid()
    repository.directory.mkdir(parents=True, exist_ok=True)
    uploads[upload_id] = Upload(repository.directory / upload_id)
    uploads[upload_id].path.touch()
    return {"uploadId": upload_id, "partSize": RECOMMENDED_PART_SIZE}


def upload_layer_part(repository: Repository, request: dict) -> dict:
    upload_id = get_parameter(request, "uploadId")
    first_byte, last_byte = get_parameter(request, "partFirstByte"), get_parameter(request, "partLastByte")
    part = base64.b64decode(get_parameter(request, "layerPartBlob"))
    if len(part) > MAXIMUM_PART_SIZE:
        message = f"Invalid parameter at 'layerPartBlob': length must be at most {MAXIMUM_PART_SIZE}, got {len(part)}"
        raise ApiError("InvalidParameterException", message)
    upload = repository.get_upload(upload_id)
    offset = sum(upload.part_sizes)
    if not part or (first_byte, last_byte) != (offset, offset + len(part) - 1):
        raise ApiError(
            "InvalidLayerPartException",
            f"partFirstByte {first_byte}, partLastByte {last_byte} do not match {len(part)} bytes at offset {offset}",
            **repository.identity,
            uploadId=upload_id,
            lastValidByteReceived=max(offset - 1, 0),
        )
    with upload.path.open("ab") as file:
        file.write(part)
    upload.hasher.update(part)
    upload.part_sizes.append(len(part))
    return {**repository.identity, "uploadId": upload_id, "lastByteReceived": last_byte}


def complete_layer_upload(repository: Repository, request: dict) -> dict:
    upload_id, expected_digests = get_parameter(request, "uploadId"), get_batch(request, "layerDigests")
    upload = repository.get_upload(upload_id)
    digest = f"sha256:{upload.hasher.hexdigest()}"
    if not upload.part_sizes:
        raise ApiError("EmptyUploadException", f"Upload '{upload_id}' has no layer parts")
    if any(size < MINIMUM_PART_SIZE for size in upload.part_sizes[:-1]):
        message = f"Each part but the last must have at least {MINIMUM_PART_SIZE} bytes, got {upload.part_sizes}"
        raise ApiError("LayerPartTooSmallException", message)
    if set(expected_digests) != {digest}:
        raise ApiError("InvalidLayerException", f"layerDigests {expected_digests} do not match the calculated {digest}")
    del uploads[upload_id]
    if repository.find_layer(digest):
        upload.path.unlink()
        raise ApiError("LayerAlreadyExistsException", f"Layer '{digest}' already exists in '{repository.name}'")
    upload.path.rename(repository.directory / digest)
    return {**repository.identity, "uploadId": upload_id, "layerDigest": digest}


def get_download_url(repository: Repository, request: dict) -> dict:
    digest = get_parameter(request, "layerDigest")
    if not repository.find_layer(digest):
        raise ApiError("LayersNotFoundException", f"Layer '{digest}' does not exist in '{repository.name}'")
    if not any(digest in image["layerDigests"] for image in repository.images):
        raise ApiError("LayerInaccessibleException", f"Layer '{digest}' is not referenced by an image")
    registry_host = repository.record["repositoryUri"].partition("/")[0]
    return {"downloadUrl": f"https://{registry_host}/v2/{repository.name}/blobs/{digest}", "layerDigest": digest}


def build_image(repository: Repository, request: dict) -> dict:
    """Validates `imageManifest`, and returns its image record without tags."""
    manifest_text = get_parameter(request, "imageManifest")
    try:
        manifest = json.loads(manifest_text)
        is_index = "manifests" in manifest
        child_digests = [child["digest"] for child in manifest["manifests"]] if is_index else []
        layer_digests = [] if is_index else [layer["digest"] for layer in (manifest["config"], *manifest["layers"])]
        media_type = request.get("imageManifestMediaType") or manifest["mediaType"]
    except (ValueError, KeyError, TypeError) as error:
        raise ApiError("InvalidParameterException", f"Invalid parameter at 'imageManifest': {error!r}") from error
    digest = ecr._image_digest(manifest_text)
    if request.get("imageDigest", digest) != digest:
        message = f"imageDigest {request['imageDigest']} does not match the calculated {digest}"
        raise ApiError("ImageDigestDoesNotMatchException", message)
    if missing := [layer for layer in layer_digests if not repository.find_layer(layer)]:
        raise ApiError("LayersNotFoundException", f"Layers {missing} do not exist in '{repository.name}'")
    if missing := [child for child in child_digests if not repository.find_image(child)]:
        raise ApiError("ReferencedImagesNotFoundException", f"Images {missing} do not exist in '{repository.name}'")
    layers_size = sum(repository.find_layer(layer).stat().st_size for layer in layer_digests)
    child_sizes = [repository.find_image(child)["imageSizeInBytes"] for child in child_digests]
    return {
        "imageId": {"imageDigest": digest},
        "imageDigest": digest,
        "imageTags": [],
        "imageManifest": manifest_text,
        "imageManifestMediaType": media_type,
        "imagePushedAt": round(time.time(), 3),
        "imageSizeInBytes": max(child_sizes, default=layers_size),
        "layerDigests": layer_digests,
    }


def format_image_id(image: dict, tag: str | None) -> dict:
    return {"imageDigest": image["imageDigest"], **({"imageTag": tag} if tag else {})}


def format_image(repository: Repository, image: dict, tag: str | None) -> dict:
    manifest = {key: image[key] for key in ("imageManifest", "imageManifestMediaType")}
    return {**repository.identity, "imageId": format_image_id(image, tag), **manifest}


def set_tags(image: dict, tags: list[str]) -> None:
    """Also updates `imageId`, which MiniStack's ListImages returns."""
    image.update(imageTags=tags, imageId=format_image_id(image, tags[-1] if tags else None))


def remove_tag(image: dict, tag: str) -> None:
    set_tags(image, [other for other in image["imageTags"] if other != tag])


def put_image(repository: Repository, request: dict) -> dict:
    image, tag = build_image(repository, request), request.get("imageTag")
    digest = image["imageDigest"]
    if repository.find_image(digest, tag):
        raise ApiError(
            "ImageAlreadyExistsException", f"Image '{digest}' with tag '{tag}' exists in '{repository.name}'"
        )
    if tagged_image := repository.find_image(tag=tag):
        if repository.record["imageTagMutability"] == "IMMUTABLE":
            raise ApiError("ImageTagAlreadyExistsException", f"Tag '{tag}' in '{repository.name}' is immutable")
        remove_tag(tagged_image, tag)
    if existing_image := repository.find_image(digest):
        image = existing_image
    else:
        repository.images.append(image)
    if tag:
        set_tags(image, [*image["imageTags"], tag])
    return {"image": format_image(repository, image, tag)}


def format_image_failure(repository: Repository, image_id: dict) -> dict:
    digest, tag = image_id.get("imageDigest"), image_id.get("imageTag")
    if not digest and not tag:
        code, reason = "MissingDigestAndTag", "imageDigest or imageTag is required"
    elif digest and not DIGEST_PATTERN.fullmatch(digest):
        code, reason = "InvalidImageDigest", "imageDigest is not a sha256 digest"
    elif digest and repository.find_image(tag=tag):
        code, reason = "ImageTagDoesNotMatchDigest", "imageTag refers to an image with another digest"
    else:
        code, reason = "ImageNotFound", "Requested image not found"
    return {"imageId": image_id, "failureCode": code, "failureReason": reason}


def get_images(repository: Repository, request: dict) -> dict:
    images, failures = [], []
    for image_id in get_batch(request, "imageIds"):
        if image := repository.find_image(image_id.get("imageDigest"), image_id.get("imageTag")):
            images.append(format_image(repository, image, image_id.get("imageTag")))
        else:
            failures.append(format_image_failure(repository, image_id))
    return {"images": images, "failures": failures}


def delete_images(repository: Repository, request: dict) -> dict:
    """A digest deletes the image. A tag deletes that tag, and the image only with its last tag."""
    deleted_ids, failures = [], []
    for image_id in get_batch(request, "imageIds"):
        digest, tag = image_id.get("imageDigest"), image_id.get("imageTag")
        image = repository.find_image(digest, tag)
        if image is None:
            failures.append(format_image_failure(repository, image_id))
        elif digest or image["imageTags"] == [tag]:
            repository.images.remove(image)
            deleted_ids += [format_image_id(image, deleted_tag) for deleted_tag in image["imageTags"] or [None]]
        else:
            remove_tag(image, tag)
            deleted_ids.append(format_image_id(image, tag))
    return {"imageIds": deleted_ids, "failures": failures}


def describe_images(repository: Repository, request: dict) -> dict:
    images = repository.images
    if "imageIds" in request:
        image_ids = get_batch(request, "imageIds")
        images = [repository.find_image(each.get("imageDigest"), each.get("imageTag")) for each in image_ids]
        if None in images:
            message = f"Image {image_ids[images.index(None)]} does not exist in '{repository.name}'"
            raise ApiError("ImageNotFoundException", message)
    tag_status = request.get("filter", {}).get("tagStatus", "ANY")
    images = [image for image in images if tag_status in ("ANY", "TAGGED" if image["imageTags"] else "UNTAGGED")]
    start = int(request.get("nextToken", 0))
    end = start + request.get("maxResults", DEFAULT_PAGE_SIZE)
    keys = ("imageDigest", "imageTags", "imageSizeInBytes", "imagePushedAt", "imageManifestMediaType")
    details = [repository.identity | {key: image[key] for key in keys if image[key]} for image in images[start:end]]
    return {"imageDetails": details, **({"nextToken": str(end)} if end < len(images) else {})}


def call_operation(operation: Callable[[Repository, dict], dict], request: dict) -> tuple:
    try:
        return json_response(operation(Repository(get_parameter(request, "repositoryName")), request))
    except ApiError as error:
        return error.response


def delete_repository(request: dict) -> tuple:
    status, headers, body = original_delete_repository(request)
    if status == 200:
        shutil.rmtree(get_repository_directory(request["repositoryName"]), ignore_errors=True)
    return status, headers, body


def reset_state() -> None:
    original_reset()
    uploads.clear()
    shutil.rmtree(STORAGE_DIRECTORY, ignore_errors=True)


def resolve_manifest(name: str, reference: str) -> tuple:
    repository = Repository(name)
    image = repository.find_image(digest=reference) or repository.find_image(tag=reference)
    if image is None:
        return None, None, None
    return image["imageDigest"], image["imageManifest"].encode(), image["imageManifestMediaType"]


async def read_file(path: Path) -> AsyncGenerator[bytes, None]:
    with path.open("rb") as file:
        while chunk := file.read(MEBIBYTE):
            yield chunk


def get_blob(name: str, digest: str, is_head: bool = False) -> tuple:
    if error_response := ecr._ensure_repo_exists(name):
        return error_response
    path = Repository(name).find_layer(digest)
    if path is None:
        return ecr._registry_error(404, "BLOB_UNKNOWN", f"blob {digest} does not exist in {name}")
    headers = {
        "Content-Length": str(path.stat().st_size),
        "Content-Type": "application/octet-stream",
        "Docker-Content-Digest": digest,
    }
    return ecr._registry_ok(200, headers, b"" if is_head else ChunkedBody(read_file(path)))


async def handle_registry_request(method: str, path: str, *rest: Any) -> tuple:
    if method in ("GET", "HEAD"):
        return await original_handle_registry_request(method, path, *rest)
    message = (
        f"{method} {path} is not supported: the sandbox's /v2 API is read-only. "
        "Push with InitiateLayerUpload, UploadLayerPart, CompleteLayerUpload and PutImage."
    )
    return ecr._registry_error(405, "UNSUPPORTED", message)


def install_patches() -> None:
    ecr._batch_check_layer_availability = functools.partial(call_operation, check_layer_availability)
    ecr._initiate_layer_upload = functools.partial(call_operation, initiate_layer_upload)
    ecr._upload_layer_part = functools.partial(call_operation, upload_layer_part)
    ecr._complete_layer_upload = functools.partial(call_operation, complete_layer_upload)
    ecr._get_download_url_for_layer = functools.partial(call_operation, get_download_url)
    ecr._put_image = functools.partial(call_operation, put_image)
    ecr._batch_get_image = functools.partial(call_operation, get_images)
    ecr._batch_delete_image = functools.partial(call_operation, delete_images)
    ecr._describe_images = functools.partial(call_operation, describe_images)
    ecr._delete_repository = delete_repository
    ecr.reset = reset_state
    ecr._resolve_manifest = resolve_manifest
    ecr._v2_get_blob = get_blob
    ecr._v2_head_blob = functools.partial(get_blob, is_head=True)
    ecr.handle_registry_request = handle_registry_request
