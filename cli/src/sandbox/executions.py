"""Lambda's account concurrency limit: throttling, the retry of asynchronous invocations, and counters for tests."""

import json
import os
import threading
import time
from typing import Any

from ministack import app
from ministack.core.concurrency import spawn_background
from ministack.core.responses import json_response
from ministack.services import eventbridge, lambda_svc

DEFAULT_MAXIMUM_EVENT_AGE_SECONDS = 6 * 3600
DEFAULT_MAXIMUM_RETRY_ATTEMPTS = 2
MAXIMUM_BACKOFF_SECONDS = 300
THROTTLE_HEADERS = {"Content-Type": "application/json", "x-amzn-ErrorType": "TooManyRequestsException"}

original_acquire_slot = lambda_svc._acquire_execution_slot
original_invoke = lambda_svc._invoke
original_build_proxy_response = lambda_svc.lambda_execute_result_to_api_proxy_response
original_reset = lambda_svc.reset
original_route_request = app._handle_pre_body_request

counters = {"peak": 0, "throttled": 0}
counters_lock = threading.Lock()


def get_running_count() -> int:
    return lambda_svc.executions_in_flight()[0]


def acquire_slot(function: dict, config: dict) -> tuple:
    with counters_lock:
        slot, exceeded_limit = original_acquire_slot(function, config)
        counters["peak"] = max(counters["peak"], get_running_count())
        if slot is None:
            counters["throttled"] += 1
            os.write(1, f"lambda throttled {config['FunctionName']}\n".encode())
    return slot, exceeded_limit


def format_throttle_body(reason: str) -> str:
    return json.dumps({"Reason": reason, "Type": "User", "message": "Rate Exceeded."}, separators=(",", ":"))


async def invoke_function(*arguments: Any, **options: Any) -> tuple:
    status, headers, body = await original_invoke(*arguments, **options)
    if status == 429:
        return status, dict(THROTTLE_HEADERS), format_throttle_body(json.loads(body)["Reason"]).encode()
    return status, headers, body


def build_proxy_response(result: dict) -> tuple:
    if result.get("throttle"):
        body = format_throttle_body(result["body"]["Reason"])
        return {"statusCode": 429, "headers": THROTTLE_HEADERS, "body": body}, None
    return original_build_proxy_response(result)


def deliver_event(function_arn: str, event: Any) -> None:
    """Retries a throttle until MaximumEventAgeInSeconds, and a function error MaximumRetryAttempts times.

    Each attempt runs the function's current code. The event is discarded if the function has been deleted.
    """
    accepted_at = time.monotonic()
    attempt_count = error_count = 0
    while True:
        function, config, name = lambda_svc._get_func_record_for_ref(function_arn)
        if not function or not config:
            return
        result = lambda_svc._execute_function(lambda_svc._execution_record_for_config(function, config), event)
        if result.get("log"):
            lambda_svc.logger.info("Lambda %s async output:\n%s", name, result["log"])
        if not result.get("error"):
            return
        options = function.get("event_invoke_config") or function.get("event_invoke_configs", {}).get("$LATEST", {})
        backoff_seconds = min(2**attempt_count, MAXIMUM_BACKOFF_SECONDS)
        attempt_count += 1
        error_count += 0 if result.get("throttle") else 1
        maximum_age_seconds = int(options.get("MaximumEventAgeInSeconds", DEFAULT_MAXIMUM_EVENT_AGE_SECONDS))
        is_expired = time.monotonic() + backoff_seconds - accepted_at > maximum_age_seconds
        if is_expired or error_count > int(options.get("MaximumRetryAttempts", DEFAULT_MAXIMUM_RETRY_ATTEMPTS)):
            break
        time.sleep(backoff_seconds)
    destination = (options.get("DestinationConfig") or {}).get("OnFailure", {}).get("Destination")
    if target_arn := destination or (config.get("DeadLetterConfig") or {}).get("TargetArn"):
        lambda_svc._route_async_failure(target_arn, name, event, result)


def enqueue_event(function: dict, event: Any) -> None:
    config = function.get("config") or function
    lambda_svc._run_with_function_config_scope(config, spawn_background, deliver_event, config["FunctionArn"], event)


def enqueue_scheduled_event(function_arn: str, payload: str) -> None:
    """EventBridge rules and Scheduler invoke a function asynchronously."""
    spawn_background(deliver_event, function_arn, json.loads(payload))


async def route_request(method: str, path: str, *rest: Any) -> tuple | None:
    if (method, path) == ("GET", "/_sandbox/executions"):
        with counters_lock:
            return json_response({"running": get_running_count(), **counters})
    return await original_route_request(method, path, *rest)


def reset_state() -> None:
    original_reset()
    with counters_lock:
        counters.update(peak=0, throttled=0)


def install_patches(concurrency_limit: int) -> None:
    if concurrency_limit < 1:
        raise SystemExit(f"CHATTICUS_SANDBOX_CONCURRENCY must be at least 1, got {concurrency_limit}")
    lambda_svc._ACCOUNT_CONCURRENCY_CAP = concurrency_limit
    lambda_svc._acquire_execution_slot = acquire_slot
    lambda_svc._invoke = invoke_function
    lambda_svc.lambda_execute_result_to_api_proxy_response = build_proxy_response
    lambda_svc.invoke_async_with_retry = enqueue_event
    lambda_svc.reset = reset_state
    eventbridge._dispatch_to_lambda = enqueue_scheduled_event
    app._handle_pre_body_request = route_request
