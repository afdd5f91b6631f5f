from dataclasses import replace

from stretto.cargo.build import BuildError
from stretto.cargo.jobs import Built
from stretto.model.reports import ValidationReport
from stretto.model.validation import Check
from stretto.tasks.failures import found_by


def test_a_failure_is_that_of_the_task_that_found_it_and_of_no_later_one():
    blank = ValidationReport()
    found = blank.checked([Check("behaviour", "app", "failed", "stdout differs")])
    assert found_by(found, [blank]) == found_by((None, found), []) == "behaviour of app: stdout differs"
    assert found_by(replace(found, changed_files=["a"]), [found]) is None
    assert found_by(found.failed("Validation failed"), [found]) is None
    assert found_by(blank.failed("Validation is incomplete"), [blank]) == "Validation is incomplete"
    assert (found_by(Built(error=BuildError("error: no")), []), found_by(Built(), [])) == ("error: no", None)
