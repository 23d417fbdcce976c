"""Receives events on loopback, and holds them to PagerDuty's published Events API v2.

Usage: pagerduty.py PORT. POST /v2/enqueue takes an event. GET / gives the events that had an effect, oldest
first, and the faults of all others.
"""

import json
import sys
import time
from datetime import datetime
from http.server import BaseHTTPRequestHandler, HTTPServer

LARGEST_EVENT = 512_000
EVENTS_A_MINUTE = 120

accepted, faults, open_alerts, calls = [], [], set(), {}


class Refusal(Exception):
    pass


def require(holds, fault, status=400):
    if not holds:
        raise Refusal(status, fault)


def is_text(value, shortest=1, longest=LARGEST_EVENT):
    return isinstance(value, str) and shortest <= len(value) <= longest


def check_trigger(event):
    require(set(event) <= {"routing_key", "event_action", "dedup_key", "payload", "client", "client_url", "links", "images"}, "unknown field")
    payload = event["payload"]
    require(set(payload) <= {"summary", "source", "severity", "timestamp", "component", "group", "class", "custom_details"}, "unknown field")
    require(is_text(payload["summary"], longest=1024), "summary must have 1 to 1024 characters")
    require(is_text(payload["source"]), "source must be text")
    require(payload["severity"] in ("critical", "error", "warning", "info"), "unknown severity")
    datetime.strptime(payload.get("timestamp", "2000-01-01T00:00:00")[:19], "%Y-%m-%dT%H:%M:%S")
    require(all(is_text(payload.get(name, "-")) for name in ("component", "group", "class")), "a field must be text")
    require(isinstance(payload.get("custom_details", {}), dict), "custom_details must be an object")
    require(all(is_text(link["href"]) for link in event.get("links", [])), "a link needs an href")


def take(body):
    require(len(body) <= LARGEST_EVENT, "the event is larger than 512 KB")
    event = json.loads(body)
    key, action = event["routing_key"], event["event_action"]
    require(is_text(key, 32, 32), "routing_key must have 32 characters")
    now = time.monotonic()
    calls[key] = [at for at in calls.get(key, []) if at > now - 60] + [now]
    require(len(calls[key]) <= EVENTS_A_MINUTE, "request limit exceeded", 429)
    require(action in ("trigger", "acknowledge", "resolve"), "unknown event_action")
    require(is_text(event["dedup_key"], longest=255), "dedup_key must have 1 to 255 characters")
    alert = (key, event["dedup_key"])
    if action == "trigger":
        check_trigger(event)
        open_alerts.add(alert)
    # PagerDuty accepts such an event, and drops it.
    require(alert in open_alerts, f"{action} of an alert that is not open under this routing key", 202)
    if action == "resolve":
        open_alerts.remove(alert)
    accepted.append({**event, "received_at": now})
    return {"status": "success", "message": "Event processed", "dedup_key": event["dedup_key"]}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, {"events": accepted, "faults": faults})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        try:
            require(self.path == "/v2/enqueue", "no such path", 404)
            return self.answer(202, take(body))
        except Refusal as refusal:
            status, fault = refusal.args
        except (KeyError, TypeError, ValueError) as error:
            status, fault = 400, repr(error)
        faults.append(fault)
        self.answer(status, {"status": "invalid event", "errors": [fault]})

    def answer(self, status, document):
        body = json.dumps(document).encode()
        self.send_response(status)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


HTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
