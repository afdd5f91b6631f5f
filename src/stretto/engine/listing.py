"""The read-only scan of any folder or file."""

from pathlib import Path

from stretto.engine.errors import UsageError, located
from stretto.engine.project.hints import apply_hints
from stretto.engine.project.layout import CONFIG_NAME, open_project
from stretto.engine.report.records import ScanReport
from stretto.engine.scan.pool import summarize_in_parallel
from stretto.engine.scan.scanner import Scan


def list_targets(path: Path) -> ScanReport:
    """A folder with `batuta.toml` is scanned as `optimize` would scan it: its Rust output, with its hints."""
    if not path.exists():
        raise UsageError(located(path, None, "no such file or folder", "Name a folder or a .rs file."))
    if not path.is_dir() and path.suffix != ".rs":
        raise UsageError(located(path, None, "this is not Rust source", "Name a folder or a .rs file."))
    project = open_project(path) if (path / CONFIG_NAME).is_file() else None
    root = project.rust_folder if project and project.rust_folder.is_dir() else path
    scan = Scan(root.resolve() if root.is_dir() else root)
    scanned = scan.join(summarize_in_parallel(scan))
    warnings = scanned.warnings
    if project is not None:
        warnings = project.warnings + warnings + apply_hints(scanned.targets, project.config.stretto.hints)
    return ScanReport(
        warnings=warnings, files_scanned=scanned.files, contractions=scanned.contractions, targets=scanned.targets
    )
