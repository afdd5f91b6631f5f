"""Prefect flows, which order the work, and the services that they run on."""

import os

# Prefect reads these when it is imported, which every module here does after this one has run.
_QUIET_BY_DEFAULT = {
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    "PREFECT_SERVER_API_HOST": "127.0.0.1",
}
for _name, _value in _QUIET_BY_DEFAULT.items():
    os.environ.setdefault(_name, _value)
