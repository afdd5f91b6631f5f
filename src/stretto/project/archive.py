"""A project as it travels to a worker, and the files that come back."""

import json
import os
import stat
import zlib
from dataclasses import replace
from itertools import accumulate, filterfalse
from pathlib import Path

from markupsafe import escape

from stretto.base import machine
from stretto.base.errors import StrettoError
from stretto.base.files import content_of, digest
from stretto.model.changes import Change
from stretto.model.reports import RUN_PAGE
from stretto.model.settings import RunOptions
from stretto.project import contents, data, journal, mirror
from stretto.project.layout import Project

Returned = dict[Path, tuple[str, bytes | None]]
"""By real path: the hash of what was sent, and what the file is to hold."""
# These name the project's folder. Every other file that comes back is passed on byte for byte.
_REPORTS = ("report.json", "validation.json", "run.json", RUN_PAGE, ".batuta-state.json")


class Archive:
    def __init__(
        self, project: Project, options: RunOptions, within: Path | None = None, *, with_data: bool = True
    ) -> None:
        """`within` is a clone, which must not make us read or write anything outside it.

        Without its data it can be unpacked only on this machine, where a link stands in for that.
        """
        self.folder, self.options, self._host = project.folder, options, machine.identity()
        self._roots = contents.roots_of(project)
        if within is not None and (outside := [root for root in self._roots if not root.is_relative_to(within)]):
            raise StrettoError(f"It needs {project.relative(outside[0])}, which is not in the repository.")
        self._folders: list[Path] = []
        self._links: dict[Path, Path] = {}
        files = contents.settings_above(self._roots)
        for path, kind in _whole(self._roots) if with_data else _without_data(project, self._roots):
            target = Path(os.path.realpath(path)) if path.is_symlink() else path
            if within is not None and not target.is_relative_to(within):
                continue
            if kind == "folder":
                self._folders.append(path)
            elif kind in ("link", "data") or target != path:
                self._links[path] = target
                # It stays a link, so that the file behind it is no more open to edits than it is at home.
                files += [target] if kind == "file" and not self._holds(target) else []
            else:
                files.append(path)
        if options.machine is not None:
            self.options = replace(options, machine=str(profile := Path(options.machine).resolve()))
            files += [profile] if profile.is_file() and profile not in files else []
        self._files = {path: _packed(path) for path in files}

    @staticmethod
    def require_size(project: Project, most_mib: int) -> None:
        """Before anything is read, which could take as long as the whole batch."""
        listed = contents.entries(contents.roots_of(project), lambda _: True)
        sizes = (size for path, kind in listed if kind in ("file", "data") for size in data.sizes_in(path))
        if any(total > most_mib * 2**20 for total in accumulate(sizes)):
            raise StrettoError(f"It has more than {most_mib:,} MiB of files. Raise `--max-size`, or use `stretto run`.")

    def unpack(self, base: Path) -> tuple[Path, RunOptions]:
        """Gives the project's folder and its options as they are in the mirror."""
        for folder in self._folders:
            mirror.inside(base, folder).mkdir(parents=True, exist_ok=True)
        (base / mirror.BASE_MARK).touch()
        for path, (mode, _, packed) in self._files.items():
            (copied := mirror.inside(base, path)).parent.mkdir(parents=True, exist_ok=True)
            copied.write_bytes(zlib.decompress(packed))
            copied.chmod(mode)
        for path, target in self._links.items():
            is_mirrored = target in self._files or (target != path and self._holds(target))
            mirror.inside(base, path).symlink_to(mirror.inside(base, target) if is_mirrored else target)
        for root in self._roots:  # or a link would take the place of output that is not there yet
            mirror.inside(base, root).mkdir(parents=True, exist_ok=True)
        if machine.identity() == self._host:
            mirror.link_surroundings(base, [*self._roots, *filterfalse(self._holds, self._files)])
        profile = self.options.machine and str(mirror.inside(base, Path(self.options.machine)))
        return mirror.inside(base, self.folder), replace(self.options, machine=profile)

    def changed_in(self, base: Path) -> Returned:
        copies = contents.entries([mirror.inside(base, root) for root in self._roots])
        present = (path for path, kind in copies if kind == "file" and not path.is_symlink())
        paths = {Path("/", path.relative_to(base)) for path in present} | self._files.keys()
        returned: Returned = {}
        for path in sorted(paths):
            sent, content = self._files[path][1] if path in self._files else "", content_of(mirror.inside(base, path))
            if digest(content) != sent:
                is_report = path.name in _REPORTS and path.parent in (self.folder, self.folder / ".stretto")
                returned[path] = (sent, as_at_home(content, base) if content and is_report else content)
        self._mend_handoff(returned, base)
        return returned

    def _mend_handoff(self, returned: Returned, base: Path) -> None:
        """It vouches for the report, which now names the real folder."""
        handoff, report = (self.folder / ".stretto" / name for name in ("handoff.json", "report.json"))
        if handoff in returned and report in returned and (content := returned[handoff][1]):
            old, new = digest(content_of(mirror.inside(base, report))), digest(returned[report][1])
            returned[handoff] = (returned[handoff][0], content.replace(old.encode(), new.encode()))

    def _holds(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._roots))


def _whole(roots: list[Path]) -> list[tuple[Path, contents.Kind]]:
    """In a mirror, with the data that its links stand in for."""
    return list(contents.entries(roots, lambda _: False))


def _without_data(project: Project, roots: list[Path]) -> list[tuple[Path, contents.Kind]]:
    """Nothing may be written through a link that stands in, and no other link may lead through one."""

    def leaves(path: Path) -> bool:
        is_output = project.rust_folder != project.folder and path.is_relative_to(project.rust_folder)
        is_needed = is_output or project.rust_folder.is_relative_to(path) or contents.is_linked(project, path)
        return not is_needed and path.name != data.REST

    listed = list(contents.entries(roots, leaves))
    left = {path for path, kind in listed if kind == "data"}
    targets = (Path(os.path.realpath(path)) for path, _ in listed if left and path.is_symlink())
    return listed if all(left.isdisjoint((each, *each.parents)) for each in targets) else _whole(roots)


def as_at_home(text: bytes, base: Path) -> bytes:
    name = str(base)
    for form in {name, json.dumps(name)[1:-1], json.dumps(name, ensure_ascii=False)[1:-1], str(escape(name))}:
        text = text.replace(form.encode(errors="replace"), b"")
    return text


def as_changes(returned: Returned) -> list[Change]:
    """Raises if someone has edited one of the files since it was sent."""
    found = []
    for path, (sent, content) in returned.items():
        present = content_of(path)
        if present != content:
            if digest(present) != sent:
                raise journal.edited_meanwhile(path)
            found.append(Change(path, present, content))
    return found


def _packed(path: Path) -> tuple[int, str, bytes]:
    content = path.read_bytes()
    return stat.S_IMODE(path.stat().st_mode), digest(content), zlib.compress(content, 1)
