"""Checks that the sandbox at AWS_ENDPOINT_URL enforces the contracts of the AWS services that it emulates.

The throttling tests need a sandbox whose CHATTICUS_SANDBOX_CONCURRENCY is at most MAXIMUM_EXECUTION_COUNT.
"""

import hashlib
import http.client
import io
import json
import os
import sys
import tempfile
import time
import unittest
import uuid
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

ENDPOINT_URL = os.environ["AWS_ENDPOINT_URL"]
MEBIBYTE = 1024 * 1024
MANIFEST_MEDIA_TYPE = "application/vnd.oci.image.manifest.v1+json"
MAXIMUM_EXECUTION_COUNT = 48
TIMEOUT_SECONDS = 60
THROTTLE_BODY = b'{"Reason":"ConcurrentInvocationLimitExceeded","Type":"User","message":"Rate Exceeded."}'

# Streams "first", waits until the file `wait_for` exists, creates the file `create`, and streams "last".
BOOTSTRAP = """
import http.client, json, os, time

def generate_response(options):
    headers = {"set-cookie": "a=1", "cache-control": "private, max-age=60", "location": "/next", "content-length": "9"}
    prelude = {"statusCode": int(options.get("status", 200)), "headers": headers, "cookies": ["a=1", "b=2"]}
    yield json.dumps(prelude).encode() + bytes(4)
    yield bytes(4) + b"first"
    while "wait_for" in options and not os.path.exists(options["wait_for"]):
        time.sleep(0.05)
    if "create" in options:
        open(options["create"], "w").close()
    print("invocation ended", flush=True)
    yield b"las\\xff"

connection = http.client.HTTPConnection(os.environ["AWS_LAMBDA_RUNTIME_API"])
while True:
    connection.request("GET", "/2018-06-01/runtime/invocation/next")
    invocation = connection.getresponse()
    event = json.load(invocation)
    connection.request(
        "POST",
        f"/2018-06-01/runtime/invocation/{invocation.headers['Lambda-Runtime-Aws-Request-Id']}/response",
        generate_response(event.get("queryStringParameters", event)),
        {
            "Lambda-Runtime-Function-Response-Mode": "streaming",
            "Content-Type": "application/vnd.awslambda.http-integration-response",
        },
    )
    connection.getresponse().read()
"""


def create_client(service: str) -> Any:
    config = Config(retries={"total_max_attempts": 1}, parameter_validation=False, s3={"addressing_style": "path"})
    # The account's root, with another key than the CLI's, so that the check of rights leaves these calls out.
    credentials = {"aws_access_key_id": "000000000000", "aws_secret_access_key": "test"}
    return boto3.client(service, "us-east-1", endpoint_url=ENDPOINT_URL, config=config, **credentials)


def create_name() -> str:
    return f"contract-{uuid.uuid4().hex[:12]}"


def calculate_digest(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"condition is still false after {TIMEOUT_SECONDS} s")
        time.sleep(0.02)


class ContractTestCase(unittest.TestCase):
    def send_request(self, url: str, method: str = "GET") -> http.client.HTTPResponse:
        """Connects to the sandbox, and sends the authority of `url` only as the Host header."""
        target = urlsplit(url)
        connection = http.client.HTTPConnection(urlsplit(ENDPOINT_URL).netloc, timeout=TIMEOUT_SECONDS)
        self.addCleanup(connection.close)
        headers = {"Host": target.netloc, "x-forwarded-proto": "https", "Connection": "close"}
        connection.request(method, target._replace(scheme="", netloc="").geturl(), headers=headers)
        response = connection.getresponse()
        self.addCleanup(response.close)
        return response

    @contextmanager
    def assert_error(self, expected_code: str) -> Iterator[Any]:
        with self.assertRaises(ClientError) as context:
            yield context
        self.assertEqual(context.exception.response["Error"]["Code"], expected_code)

    def create_stack(self, resources: dict, outputs: dict | None = None) -> dict:
        cloudformation, name = create_client("cloudformation"), create_name()
        template = {
            "Resources": resources,
            "Outputs": {key: {"Value": value} for key, value in (outputs or {}).items()},
        }
        cloudformation.create_stack(StackName=name, TemplateBody=json.dumps(template))
        self.addCleanup(cloudformation.delete_stack, StackName=name)
        cloudformation.get_waiter("stack_create_complete").wait(
            StackName=name, WaiterConfig={"Delay": 0.05, "MaxAttempts": 1000}
        )
        stack = cloudformation.describe_stacks(StackName=name)["Stacks"][0]
        return {"StackName": name} | {each["OutputKey"]: each["OutputValue"] for each in stack.get("Outputs", [])}

    def create_distribution(self, origin: dict) -> str:
        behavior = {
            "TargetOriginId": "origin",
            "ViewerProtocolPolicy": "https-only",
            "CachePolicyId": "4135ea2d-6df8-44a3-9df3-4b5a84be39ad",
            "OriginRequestPolicyId": "b689b0a8-53d0-40ab-baf2-68738e2966ac",
        }
        config = {"Enabled": True, "Origins": [{"Id": "origin", **origin}], "DefaultCacheBehavior": behavior}
        distribution = {"Type": "AWS::CloudFront::Distribution", "Properties": {"DistributionConfig": config}}
        outputs = self.create_stack({"Edge": distribution}, {"Host": {"Fn::GetAtt": ["Edge", "DomainName"]}})
        return f"https://{outputs['Host']}/"


class EcrTest(ContractTestCase):
    def setUp(self) -> None:
        self.ecr, self.name = create_client("ecr"), create_name()
        self.call_api("create_repository", imageTagMutability="IMMUTABLE")

    def call_api(self, operation: str, **parameters: Any) -> dict:
        return getattr(self.ecr, operation)(repositoryName=self.name, **parameters)

    def upload_part(self, upload_id: str, first_byte: int, part: bytes, last_byte: int | None = None) -> dict:
        byte_range = {"partFirstByte": first_byte, "partLastByte": last_byte or first_byte + len(part) - 1}
        return self.call_api("upload_layer_part", uploadId=upload_id, layerPartBlob=part, **byte_range)

    def upload_parts(self, *parts: bytes) -> str:
        upload_id, offset = self.call_api("initiate_layer_upload")["uploadId"], 0
        for part in parts:
            offset = self.upload_part(upload_id, offset, part)["lastByteReceived"] + 1
        return upload_id

    def push_layer(self, *parts: bytes) -> str:
        upload_id, digest = self.upload_parts(*parts), calculate_digest(b"".join(parts))
        return self.call_api("complete_layer_upload", uploadId=upload_id, layerDigests=[digest])["layerDigest"]

    def build_manifest(self, *layer_digests: str) -> str:
        """Pushes a unique 32-byte config. The indentation shows whether the manifest is stored byte for byte."""
        config = {"digest": self.push_layer(os.urandom(32))}
        layers = [{"digest": digest} for digest in layer_digests]
        return json.dumps({"mediaType": MANIFEST_MEDIA_TYPE, "config": config, "layers": layers}, indent=3)

    def put_image(self, manifest: str, **parameters: str) -> str:
        return self.call_api("put_image", imageManifest=manifest, **parameters)["image"]["imageId"]["imageDigest"]

    def get_availability(self, digest: str) -> str:
        return self.call_api("batch_check_layer_availability", layerDigests=[digest])["layers"][0]["layerAvailability"]

    def test_pushed_image_is_returned_byte_for_byte(self) -> None:
        parts = [os.urandom(20 * MEBIBYTE), os.urandom(5 * MEBIBYTE), b"x"]
        content = b"".join(parts)
        self.assertEqual(self.get_availability(calculate_digest(content)), "UNAVAILABLE")
        layer = self.push_layer(*parts)
        self.assertEqual(self.get_availability(layer), "AVAILABLE")
        manifest = self.build_manifest(layer)
        digest = self.put_image(manifest, imageTag="v1")
        self.assertEqual(digest, calculate_digest(manifest.encode()))

        image_ids = [{"imageTag": "v1"}, {"imageDigest": digest}, {"imageTag": "v2"}]
        response = self.call_api("batch_get_image", imageIds=image_ids)
        self.assertEqual([image["imageManifest"] for image in response["images"]], [manifest, manifest])
        self.assertEqual([failure["failureCode"] for failure in response["failures"]], ["ImageNotFound"])
        registry_url = f"{ENDPOINT_URL}/v2/{self.name}"
        self.assertEqual(self.send_request(f"{registry_url}/manifests/{digest}").read(), manifest.encode())
        download_url = self.call_api("get_download_url_for_layer", layerDigest=layer)["downloadUrl"]
        for url in (download_url, f"{registry_url}/blobs/{layer}"):
            self.assertEqual(calculate_digest(self.send_request(url).read()), layer)
        (detail,) = self.call_api("describe_images")["imageDetails"]
        self.assertEqual(detail["imageSizeInBytes"], len(content) + 32)
        self.assertAlmostEqual(detail["imagePushedAt"].timestamp(), time.time(), delta=TIMEOUT_SECONDS)

    def test_availability_check_takes_1_to_100_digests(self) -> None:
        digest = calculate_digest(b"")
        response = self.call_api("batch_check_layer_availability", layerDigests=[digest] * 99 + ["malformed"])
        self.assertEqual([failure["failureCode"] for failure in response["failures"]], ["InvalidLayerDigest"])
        for digest_count in (0, 101):
            with self.assert_error("InvalidParameterException"):
                self.call_api("batch_check_layer_availability", layerDigests=[digest] * digest_count)

    def test_part_must_be_consecutive_with_an_inclusive_range(self) -> None:
        upload_id = self.upload_parts(b"12345")
        for first_byte, last_byte in ((0, 2), (6, 8), (5, 8), (5, 6)):
            with self.assert_error("InvalidLayerPartException") as context:
                self.upload_part(upload_id, first_byte, b"678", last_byte)
            response = context.exception.response
            self.assertEqual((response["uploadId"], response["lastValidByteReceived"]), (upload_id, 4))
        self.assertEqual(self.upload_part(upload_id, 5, b"678")["lastByteReceived"], 7)

    def test_part_size_is_limited(self) -> None:
        with self.assert_error("InvalidParameterException"):
            self.upload_parts(bytes(20 * MEBIBYTE + 1))
        with self.assert_error("LayerPartTooSmallException"):
            self.push_layer(bytes(5 * MEBIBYTE - 1), b"x")

    def test_invalid_upload_is_not_completed(self) -> None:
        digests = [calculate_digest(b"expected")]
        with self.assert_error("EmptyUploadException"):
            self.push_layer()
        with self.assert_error("InvalidLayerException"):
            self.call_api("complete_layer_upload", uploadId=self.upload_parts(b"actual"), layerDigests=digests)
        with self.assert_error("UploadNotFoundException"):
            self.call_api("complete_layer_upload", uploadId=str(uuid.uuid4()), layerDigests=digests)
        self.push_layer(b"expected")
        with self.assert_error("LayerAlreadyExistsException"):
            self.push_layer(b"expected")

    def test_uploads_and_layers_belong_to_one_repository(self) -> None:
        upload_id, layer = self.upload_parts(), self.push_layer(b"layer")
        self.name = create_name()
        self.call_api("create_repository")
        self.assertEqual(self.get_availability(layer), "UNAVAILABLE")
        with self.assert_error("UploadNotFoundException"):
            self.upload_part(upload_id, 0, b"part")

    def test_invalid_image_is_rejected(self) -> None:
        manifest = self.build_manifest()
        with self.assert_error("LayersNotFoundException"):
            self.put_image(self.build_manifest(calculate_digest(b"missing")))
        with self.assert_error("ImageDigestDoesNotMatchException"):
            self.put_image(manifest, imageDigest=calculate_digest(b"other"))
        with self.assert_error("InvalidParameterException"):
            self.put_image("{}")
        self.put_image(manifest, imageTag="v1")
        with self.assert_error("ImageAlreadyExistsException"):
            self.put_image(manifest, imageTag="v1")
        with self.assert_error("ImageTagAlreadyExistsException"):
            self.put_image(self.build_manifest(), imageTag="v1")

    def test_mutable_tag_moves_to_the_new_image(self) -> None:
        self.call_api("put_image_tag_mutability", imageTagMutability="MUTABLE")
        self.put_image(self.build_manifest(), imageTag="v1")
        self.put_image(self.build_manifest(), imageTag="v1")
        pages = self.ecr.get_paginator("describe_images").paginate(repositoryName=self.name, maxResults=1)
        self.assertEqual([page["imageDetails"][0].get("imageTags") for page in pages], [None, ["v1"]])

    def test_download_url_requires_a_referenced_layer(self) -> None:
        with self.assert_error("LayersNotFoundException"):
            self.call_api("get_download_url_for_layer", layerDigest=calculate_digest(b"layer"))
        with self.assert_error("LayerInaccessibleException"):
            self.call_api("get_download_url_for_layer", layerDigest=self.push_layer(b"layer"))

    def test_image_is_deleted_with_its_last_tag(self) -> None:
        manifest = self.build_manifest()
        digest = self.put_image(manifest, imageTag="v1")
        self.put_image(manifest, imageTag="v2")
        self.call_api("batch_delete_image", imageIds=[{"imageTag": "v1"}])
        self.assertEqual(self.call_api("describe_images")["imageDetails"][0]["imageTags"], ["v2"])
        self.call_api("batch_delete_image", imageIds=[{"imageTag": "v2"}])
        with self.assert_error("ImageNotFoundException"):
            self.call_api("describe_images", imageIds=[{"imageDigest": digest}])
        self.assertEqual(self.send_request(f"{ENDPOINT_URL}/v2/{self.name}/manifests/{digest}").status, 404)

    def test_stack_deletion_deletes_the_layers(self) -> None:
        self.name = create_name()
        properties = {"RepositoryName": self.name, "EmptyOnDelete": True}
        stack = self.create_stack({"Images": {"Type": "AWS::ECR::Repository", "Properties": properties}})
        layer = self.push_layer(b"layer")
        self.put_image(self.build_manifest(layer))
        create_client("cloudformation").delete_stack(StackName=stack["StackName"])
        wait_until(lambda: self.send_request(f"{ENDPOINT_URL}/v2/{self.name}/tags/list").status == 404)
        self.call_api("create_repository")
        self.assertEqual(self.get_availability(layer), "UNAVAILABLE")

    def test_every_operation_requires_the_repository(self) -> None:
        self.name = create_name()
        for operation in (
            "batch_check_layer_availability",
            "initiate_layer_upload",
            "upload_layer_part",
            "complete_layer_upload",
            "put_image",
            "batch_get_image",
            "get_download_url_for_layer",
            "describe_images",
            "batch_delete_image",
        ):
            with self.subTest(operation), self.assert_error("RepositoryNotFoundException"):
                self.call_api(operation)

    def test_registry_api_rejects_a_push(self) -> None:
        response = self.send_request(f"{ENDPOINT_URL}/v2/{self.name}/blobs/uploads/", "POST")
        self.assertEqual(response.status, 405)
        self.assertIn(b"InitiateLayerUpload", response.read())


class LambdaTest(ContractTestCase):
    def setUp(self) -> None:
        self.client, self.name = create_client("lambda"), create_name()
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.release_file, self.marker_file = Path(directory.name, "release"), Path(directory.name, "marker")
        self.addCleanup(self.release_executions)
        self.blocking_query = f"?wait_for={self.release_file}"

    def create_function(self, timeout_seconds: int = 2 * TIMEOUT_SECONDS, read_timeout_seconds: int = 60) -> None:
        archive, entry = io.BytesIO(), zipfile.ZipInfo("bootstrap")
        entry.external_attr = 0o100755 << 16
        with zipfile.ZipFile(archive, "w") as writer:
            writer.writestr(entry, f"#!{sys.executable} -S\n{BOOTSTRAP}")
        principal = {"Service": ["lambda.amazonaws.com", "scheduler.amazonaws.com"]}
        trust_policy = {"Statement": [{"Effect": "Allow", "Principal": principal, "Action": "sts:AssumeRole"}]}
        role = create_client("iam").create_role(RoleName=self.name, AssumeRolePolicyDocument=json.dumps(trust_policy))
        self.role_arn = role["Role"]["Arn"]
        self.function_arn = self.client.create_function(
            FunctionName=self.name,
            Runtime="provided.al2023",
            Handler="bootstrap",
            Role=self.role_arn,
            Timeout=timeout_seconds,
            Code={"ZipFile": archive.getvalue()},
        )["FunctionArn"]
        self.function_url = self.client.create_function_url_config(
            FunctionName=self.name, AuthType="NONE", InvokeMode="RESPONSE_STREAM"
        )["FunctionUrl"]
        origin_config = {"OriginProtocolPolicy": "https-only", "OriginReadTimeout": read_timeout_seconds}
        origin = {"DomainName": urlsplit(self.function_url).hostname, "CustomOriginConfig": origin_config}
        self.distribution_url = self.create_distribution(origin)

    def get_counters(self) -> dict:
        return json.load(self.send_request(f"{ENDPOINT_URL}/_sandbox/executions"))

    def get_concurrency_limit(self) -> int:
        limits = self.client.get_account_settings()["AccountLimit"]
        self.assertEqual(limits["ConcurrentExecutions"], limits["UnreservedConcurrentExecutions"])
        return limits["ConcurrentExecutions"]

    def start_executions(self, execution_count: int) -> None:
        """Each client disconnects, and each function runs until `release_executions`."""
        for _ in range(execution_count):
            with self.send_request(self.distribution_url + self.blocking_query) as response:
                self.assertEqual(response.read(5), b"first")

    def exhaust_concurrency(self) -> None:
        limit = self.get_concurrency_limit()
        if limit > MAXIMUM_EXECUTION_COUNT:
            self.skipTest(f"the concurrency limit {limit} exceeds {MAXIMUM_EXECUTION_COUNT}")
        self.create_function()
        self.start_executions(limit)

    def release_executions(self) -> None:
        self.release_file.touch()
        wait_until(lambda: self.get_counters()["running"] == 0)

    def invoke_asynchronously(self) -> None:
        payload = json.dumps({"create": str(self.marker_file)})
        response = self.client.invoke(FunctionName=self.name, InvocationType="Event", Payload=payload)
        self.assertEqual(response["StatusCode"], 202)

    def test_chunks_arrive_before_the_function_ends(self) -> None:
        self.create_function()
        for url in (self.function_url, self.distribution_url):
            self.release_file.unlink(missing_ok=True)
            response = self.send_request(url + self.blocking_query)
            self.assertEqual(response.read(5), b"first")
            self.release_file.touch()
            self.assertEqual(response.read(), b"las\xff")
            self.assertEqual(self.get_counters()["running"], 0)

    def test_prelude_sets_status_headers_and_cookies(self) -> None:
        self.create_function()
        for url in (self.function_url, self.distribution_url):
            response = self.send_request(f"{url}?status=302")
            response.read()
            self.assertEqual((response.status, response.headers["Location"]), (302, "/next"))
            self.assertEqual(response.headers.get_all("Set-Cookie"), ["a=1", "b=2"])
            self.assertEqual(response.headers["Cache-Control"], "private, max-age=60")
            self.assertIsNone(response.headers["Content-Length"])

    def test_function_timeout_truncates_the_stream(self) -> None:
        self.create_function(timeout_seconds=2)
        with self.assertRaises(http.client.IncompleteRead):
            self.send_request(self.function_url + self.blocking_query).read()
        self.assertEqual(self.get_counters()["running"], 0)
        self.assertEqual(self.send_request(self.function_url).read(), b"firstlas\xff")

    def test_origin_read_timeout_truncates_the_stream_and_the_function_continues(self) -> None:
        self.create_function(read_timeout_seconds=1)
        self.send_request(self.function_url).read()
        with self.assertRaises(http.client.IncompleteRead):
            self.send_request(self.distribution_url + self.blocking_query).read()
        self.assertEqual(self.get_counters()["running"], 1)

    def test_executions_run_in_parallel_after_their_clients_disconnect(self) -> None:
        execution_count = min(self.get_concurrency_limit(), MAXIMUM_EXECUTION_COUNT)
        self.create_function()
        self.start_executions(execution_count)
        counters = self.get_counters()
        self.assertEqual(counters["running"], execution_count)
        self.assertGreaterEqual(counters["peak"], execution_count)

    def test_synchronous_invocation_is_throttled(self) -> None:
        self.exhaust_concurrency()
        initial_count = self.get_counters()["throttled"]
        for url in (self.function_url, self.distribution_url):
            response = self.send_request(url)
            self.assertEqual((response.status, response.read()), (429, THROTTLE_BODY))
            self.assertEqual(response.headers["x-amzn-ErrorType"], "TooManyRequestsException")
        with self.assert_error("TooManyRequestsException") as context:
            self.client.invoke(FunctionName=self.name)
        self.assertEqual(context.exception.response["Reason"], "ConcurrentInvocationLimitExceeded")
        self.assertEqual(self.get_counters()["throttled"], initial_count + 3)

    def test_throttled_event_is_retried_regardless_of_maximum_retry_attempts(self) -> None:
        self.exhaust_concurrency()
        self.client.put_function_event_invoke_config(
            FunctionName=self.name, Qualifier="$LATEST", MaximumRetryAttempts=0
        )
        initial_count = self.get_counters()["throttled"]
        self.invoke_asynchronously()
        wait_until(lambda: self.get_counters()["throttled"] >= initial_count + 2)
        self.release_executions()
        wait_until(self.marker_file.exists)

    def test_throttled_event_expires(self) -> None:
        self.exhaust_concurrency()
        sqs = create_client("sqs")
        queue_url = sqs.create_queue(QueueName=self.name)["QueueUrl"]
        queue_arn = sqs.get_queue_attributes(QueueUrl=queue_url, AttributeNames=["QueueArn"])["Attributes"]["QueueArn"]
        # AWS requires an age of at least 60 s; the sandbox accepts less.
        self.client.put_function_event_invoke_config(
            FunctionName=self.name,
            MaximumEventAgeInSeconds=2,
            DestinationConfig={"OnFailure": {"Destination": queue_arn}},
        )
        self.invoke_asynchronously()
        wait_until(lambda: bool(sqs.receive_message(QueueUrl=queue_url).get("Messages")))
        self.assertFalse(self.marker_file.exists())

    def test_throttled_schedule_is_retried(self) -> None:
        self.exhaust_concurrency()
        initial_count = self.get_counters()["throttled"]
        payload = json.dumps({"create": str(self.marker_file)})
        create_client("scheduler").create_schedule(
            Name=self.name,
            ScheduleExpression=time.strftime("at(%Y-%m-%dT%H:%M:%S)", time.gmtime()),
            FlexibleTimeWindow={"Mode": "OFF"},
            Target={"Arn": self.function_arn, "RoleArn": self.role_arn, "Input": payload},
        )
        wait_until(lambda: self.get_counters()["throttled"] > initial_count)
        self.release_executions()
        wait_until(self.marker_file.exists)

    def test_log_events_have_stable_unique_ids(self) -> None:
        self.create_function()
        for _ in range(2):
            self.send_request(self.function_url).read()
        logs, group = create_client("logs"), f"/aws/lambda/{self.name}"
        events = logs.filter_log_events(logGroupName=group)["events"]
        self.assertEqual([event["message"] for event in events].count("invocation ended"), 2)
        self.assertEqual(len({event["eventId"] for event in events}), len(events))
        self.assertEqual(logs.filter_log_events(logGroupName=group)["events"], events)

    def test_deleted_function_has_no_configuration(self) -> None:
        self.create_function()
        self.client.delete_function(FunctionName=self.name)
        for function_name in (self.name, self.function_arn):
            with self.assert_error("ResourceNotFoundException"):
                self.client.get_function_configuration(FunctionName=function_name)


class S3OriginTest(ContractTestCase):
    def test_plus_in_the_path_is_a_space(self) -> None:
        s3, bucket = create_client("s3"), create_name()
        s3.create_bucket(Bucket=bucket)
        s3.delete_public_access_block(Bucket=bucket)
        statement = {
            "Effect": "Allow",
            "Principal": "*",
            "Action": "s3:GetObject",
            "Resource": f"arn:aws:s3:::{bucket}/*",
        }
        s3.put_bucket_policy(Bucket=bucket, Policy=json.dumps({"Statement": [statement]}))
        for key in ("a b", "a+b"):
            s3.put_object(Bucket=bucket, Key=key, Body=key.encode())
        url = self.create_distribution(
            {"DomainName": f"{bucket}.s3.us-east-1.amazonaws.com", "S3OriginConfig": {"OriginAccessIdentity": ""}}
        )
        for path, expected_body in (("a+b", b"a b"), ("a%20b", b"a b"), ("a%2Bb", b"a+b")):
            self.assertEqual(self.send_request(url + path).read(), expected_body)


if __name__ == "__main__":
    unittest.main()
