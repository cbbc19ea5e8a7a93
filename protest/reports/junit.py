"""Results as JUnit XML, which CI systems display."""

from collections import Counter
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from protest.model.text import printable
from protest.model.verdicts import Result, Verdict
from protest.records import render_diagnostic
from protest.records.reader import Run
from protest.reports.files import replacing

# A dead target must not look green, so an inconclusive case is an error. A warning passes.
_ELEMENTS = {
    Verdict.FAIL: "failure",
    Verdict.ERROR: "error",
    Verdict.INCONCLUSIVE: "error",
    Verdict.SKIP: "skipped",
}


def write_junit(run: Run, path: Path) -> None:
    results, record = run.results, run.record
    counts = Counter(_ELEMENTS.get(result.verdict) for result in results)
    totals = _attributes(
        tests=len(results),
        failures=counts["failure"],
        errors=counts["error"],
        time=f"{record.seconds:.3f}",
    )
    root = Element("testsuites", totals, name="protest")
    about = _attributes(
        name=f"protest against {record.target}",
        skipped=counts["skipped"],
        timestamp=record.started.removesuffix("+00:00"),
    )
    suite = SubElement(root, "testsuite", about | totals)
    properties = SubElement(suite, "properties")
    for name, value in (("target", record.target), ("seed", record.seed)):
        SubElement(properties, "property", _attributes(name=name, value=value))
    suite.extend(map(_case, results))
    ElementTree.indent(root)
    with replacing(path, "--junit") as file:
        file.write(ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n")


def _case(result: Result) -> Element:
    group = (result.case or result.name).partition("[")[0].rpartition(".")[0] or result.file
    attributes = _attributes(
        name=result.name, classname=group or "protest", time=f"{result.seconds:.3f}"
    )
    if result.file:
        attributes |= _attributes(file=result.file, line=result.line)
    case = Element("testcase", attributes)
    if tag := _ELEMENTS.get(result.verdict):
        kind = {} if result.verdict is Verdict.SKIP else {"type": result.verdict.value}
        said = SubElement(case, tag, _attributes(message=result.reason) | kind)
        said.text = render_diagnostic(result)
    elif result.verdict is Verdict.WARN or result.remarks:
        SubElement(case, "system-out").text = render_diagnostic(result)
    return case


def _attributes(**values: object) -> dict[str, str]:
    """XML cannot hold control characters even as entities, so they are spelt out."""
    return {name: printable(str(value)) for name, value in values.items()}
