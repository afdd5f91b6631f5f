"""Finds the kernel that each request is about, or says why there is none."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import replace

from stretto.engine.dispatch.requests import Request
from stretto.engine.measure.experts import TRUENO
from stretto.engine.measure.timings import Expert
from stretto.engine.patterns import Pattern
from stretto.engine.project.settings import Settings
from stretto.engine.rewrite.draft import Choice, Group
from stretto.engine.rewrite.routes.route import Route
from stretto.engine.rewrite.sources import SourceFile, Sources
from stretto.engine.rewrite.stage import Rewriting
from stretto.engine.rust import prelude
from stretto.engine.workloads.rig import Rig

Plans = dict[Route, Request]
_OF_NESTS = ("vectorize_reductions", "vectorize_updates")
_MISFITS = {
    Pattern.MATMUL: "it has no kernel whose step only adds one operand times another",
    Pattern.CONVOLUTION: "it has no kernel of one or two loops that only add taps times a sliding signal",
}


class Planner:
    def __init__(self, rig: Rig, rewriting: Rewriting, sources: Sources, settings: Settings) -> None:
        self._rig, self._rewriting, self._sources, self._settings = rig, rewriting, sources, settings

    def plan(self, requests: Iterable[Request]) -> tuple[Plans, dict[Request, str]]:
        """A function's kernels of one kind share a route, which is that of the first request."""
        plans: Plans = {}
        refusals, seen = {}, set()
        for request in requests:
            target = request.target
            file = self._sources.files.get(target.file)
            if file is None or (number := _function_at(file, target.line)) is None:
                refusals[request] = "it is not in a function that Stretto may edit"
                continue
            is_routed = f'mark: "{_stem(target.function)}-'.encode() in file.declarations.source
            if is_routed or (kind := (target.file, number, target.pattern, target.element_type)) in seen:
                continue
            seen.add(kind)
            if obstacle := request.obstacle or self._obstacle(target.file, number):
                refusals[request] = obstacle
            elif routes := [each for each in self._routes(request, file, number) if self._fits(each)]:
                plans |= dict.fromkeys(routes, request)
            else:
                refusals[request] = _MISFITS[target.pattern]
        return plans, refusals

    def choice_with(self, routes: Iterable[Route]) -> Choice:
        """The workload may be too small to show what blocks and threads gain at the size that was planned for."""
        assert self._rewriting.kept is not None
        choice, added = self._rewriting.kept.choice, frozenset(routes)
        helpers = [rule for rule in ("block_products", "use_threads") if self._rewriting.allows(rule)]
        groups = {Group(each.file, each.function, rule) for each in added if each.expert for rule in helpers}
        return Choice(choice.groups | groups, choice.barred, choice.routes | added)

    def _obstacle(self, name: str, number: int) -> str | None:
        file, kept = self._sources.files[name], self._rewriting.kept
        if not self._rig.may_edit(file.manifest):
            return "its manifest is not one that Stretto may edit"
        if not self._settings.prefers_simd:
            return "it needs a SIMD kernel to fall back on, and SIMD is not allowed"
        made = {site.group for site in self._sources.sites(kept.choice)[0]} if kept else set()
        if any(Group(name, number, rule) in made for rule in _OF_NESTS):
            return None
        if prelude.KERNEL_MODULE.encode() in (file.declarations.functions[number].node.text or b""):
            return "its kernel is from an earlier run. Run `stretto revert` first"
        return "it needs a SIMD kernel to fall back on, and none was kept. A workload must spend time in the loop"

    def _routes(self, request: Request, file: SourceFile, number: int) -> list[Route]:
        target, expert, routes = request.target, request.expert, []
        uses_cublas = expert is Expert.GPU and target.pattern is Pattern.MATMUL and self._settings.floats == "relaxed"
        for kind in request.element_types:
            route = Route(
                target.file, number, target.pattern, kind, "", expert, request.tariff, uses_cublas or expert in TRUENO
            )
            digest = hashlib.sha256(repr(route).encode() + file.declarations.source).hexdigest()
            routes.append(replace(route, mark=f"{_stem(target.function)}-{digest[:12]}"))
        return routes

    def _fits(self, route: Route) -> bool:
        draft = self._sources.files[route.file].rewriter.draft(self.choice_with([route]))
        return any(route.mark in kernel for kernel in draft.kernels)


def _function_at(file: SourceFile, line: int) -> int | None:
    spans = [(item.node.start_point.row, item.node.end_point.row) for item in file.declarations.functions]
    return max((number for number, (first, last) in enumerate(spans) if first < line <= last + 1), default=None)


def _stem(function: str) -> str:
    return re.sub(r"\W+", "_", function, flags=re.ASCII)[:60]
