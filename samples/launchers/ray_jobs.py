#!/usr/bin/env python3
"""A launcher for Ray's job API, and a model for others: stepdiff sweep --launcher ray_jobs.py

Set RAY_API_SERVER_ADDRESS to the cluster's dashboard, RAY_AUTH_TOKEN if that asks for a token, and
RAY_JOB_GPUS to the GPUs of each job.
"""

import json
import os
import shlex
import sys
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

JOBS = os.environ.get("RAY_API_SERVER_ADDRESS", "http://127.0.0.1:8265").rstrip("/") + "/api/jobs/"
STATES = {"PENDING": "queued", "RUNNING": "running", "SUCCEEDED": "done"}


def call(path: str, body: Any = None) -> Any:
    request = Request(JOBS + path, None if body is None else json.dumps(body).encode())
    request.add_header("Content-Type", "application/json")
    if "RAY_AUTH_TOKEN" in os.environ:
        request.add_header("Authorization", f"Bearer {os.environ['RAY_AUTH_TOKEN']}")
    with urlopen(request, timeout=120) as answer:
        return json.load(answer)


def find(job: str) -> Any:
    try:
        return call(job)
    except HTTPError as error:
        if error.code != 404:
            raise
        return None


def submit(script: str) -> str:
    # The name is the same when a submission is repeated, so that makes no second job.
    name = os.environ["STEPDIFF_JOB_NAME"]
    secrets = {key: os.environ[key] for key in os.environ["STEPDIFF_SECRETS"].split()}
    job = {
        "submission_id": name,
        "entrypoint": shlex.join(["exec", "sh", "-c", Path(script).read_text()]),
        "entrypoint_num_gpus": float(os.environ.get("RAY_JOB_GPUS", "0")),
        "runtime_env": {"env_vars": secrets},
    }
    if not find(name):
        call("", job)
    return name


def poll(job: str) -> str:
    found = find(job)
    if not found or found.get("error_type") == "JOB_SUPERVISOR_ACTOR_DIED":
        return "lost"
    return STATES.get(found["status"], "failed")


def cancel(job: str) -> str:
    return str(find(job) and call(f"{job}/stop", {}))


def logs(job: str) -> str:
    return str(call(f"{job}/logs")["logs"])


if __name__ == "__main__":
    verb, operand = sys.argv[1:]
    print({"submit": submit, "poll": poll, "cancel": cancel, "logs": logs}[verb](operand))
