"""Starts MiniStack, patched to enforce the AWS contracts that the project depends on."""

import os
import signal
import threading

import bedrock
import cloudfront
import ecr
import executions
import iam
import logs
import route53
import runtime
import streaming
from ministack import app


def exit_with_supervisor() -> None:
    """Kills the process group at EOF on stdin, which follows any exit of the supervisor."""
    os.read(0, 1)
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    bedrock.install_patches(os.environ.get("CHATTICUS_SANDBOX_BEDROCK_URL"))
    executions.install_patches(int(os.environ["CHATTICUS_SANDBOX_CONCURRENCY"]))
    for module in (cloudfront, ecr, iam, logs, route53, runtime, streaming):
        module.install_patches()
    threading.Thread(target=exit_with_supervisor, daemon=True).start()
    app.main()


if __name__ == "__main__":
    main()
