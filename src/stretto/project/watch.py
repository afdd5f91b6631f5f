"""Notices that a project has changed since work on it began. What was found in a copy then says nothing of it."""

import os
from collections.abc import Collection
from contextlib import suppress
from fnmatch import fnmatchcase

import psutil

from stretto.project import contents
from stretto.project.layout import Project

_LEFT_BY_EDITORS = ("*.sw[a-p]", "*~", "*/.#*", "*/#*#", "*/.DS_Store", "*/.idea/*")


class Watch:
    def __init__(self, project: Project, *, sees_all_data: bool = False) -> None:
        self._project, self._read = project, None if sees_all_data else set[str]()
        self._before = contents.digests(project, self._read)

    def include(self, data: Collection[str]) -> None:
        """From now on."""
        if self._read is not None:
            self._before = contents.with_data(self._project, self._before, self._read, {*self._read, *data})
            self._read.update(data)

    @property
    def digests(self) -> dict[str, str]:
        """As work began, of the files whose change would count."""
        logs = self._logs()
        return {name: each for name, each in self._before.items() if name not in logs and not _is_an_editors(name)}

    def changed(self) -> list[str]:
        """By path relative to the project."""
        now = contents.digests(self._project, self._read)
        names = {name for name, _ in now.items() ^ self._before.items()}
        names = {name for name in names if not _is_an_editors(name)}
        return sorted(names - self._logs() if names else ())

    def _logs(self) -> set[str]:
        """Where this command's own output goes, as with `> log` or `| tee log`."""
        found = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if os.getpgid(process.pid) == os.getpgrp():
                    found |= {each.path for each in process.open_files() if getattr(each, "mode", "w") != "r"}
        return {os.path.relpath(path, self._project.folder) for path in found}


def _is_an_editors(name: str) -> bool:
    return any(fnmatchcase(f"/{name}", each) for each in _LEFT_BY_EDITORS)
