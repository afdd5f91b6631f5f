"""`stretto serve`."""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from stretto.base import urls
from stretto.base.errors import UsageError
from stretto.cli import flags, terminal
from stretto.cli.batch import fleet_options
from stretto.cli.terminal import say
from stretto.fleet.batching import Batch
from stretto.fleet.fleet_file import Schedule, read_fleet
from stretto.fleet.repositories import public_forms
from stretto.phases.pipeline.running import Pipeline
from stretto.services import folder_settings
from stretto.services.providing import lasting_server


def run(arguments: Namespace) -> None:
    fleet = flags.stored(arguments.fleet)
    places = public_forms(arguments.projects or ([] if fleet else ["."]))
    if any(urls.is_url(given) and given != public for given, public in zip(arguments.projects, places, strict=False)):
        raise UsageError(
            "Prefect would store that URL with its credentials. Put it in a fleet file, or use a git credential helper."
        )
    options, own = fleet_options(arguments)
    work = Batch(places, fleet, options, own)
    for folder in (place for place in places if not urls.is_url(place)):
        Pipeline(Path(folder), options)
    folder_settings.require_none_from(work.folders)

    from stretto.flows import schedules

    schedule = schedules.checked(_schedule(arguments))
    with suppress(KeyboardInterrupt), lasting_server(arguments.port, arguments.scheduler) as server:
        chosen, parameters = schedules.flow_for(work, places, fleet, options, own)
        name = arguments.name or schedules.name_for(work, places, fleet)
        deployment = schedules.deployment_of(chosen, name, parameters | {"scheduler": arguments.scheduler}, schedule)
        when = f"at `{schedule.cron}`" if schedule.cron else f"every {schedule.interval}"
        lines = [f"Serving {chosen.name}/{deployment.name} {when} ({schedule.timezone}) until you press Ctrl-C."]
        for line in lines + (server.directions() if server else []):
            say(terminal.console(), line)
        schedules.keep_serving(deployment)


def _schedule(arguments: Namespace) -> Schedule:
    stored = read_fleet(arguments.fleet).schedule if arguments.fleet else Schedule()
    is_given = arguments.cron is not None or arguments.interval is not None
    cron, interval = (arguments.cron, arguments.interval) if is_given else (stored.cron, stored.interval_seconds)
    return Schedule(cron=cron, interval_seconds=interval, timezone=arguments.timezone or stored.timezone)
