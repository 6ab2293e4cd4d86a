"""A validation as JUnit XML, with a test case for each check."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ...common.text import printable
from ...hil.validate.result import HilResult
from .summary import summary_lines

NAME = "evoflash.hil"


def junit(result: HilResult) -> str:
    """Control characters are written as escapes, since XML cannot hold most of them."""
    suite = Element("testsuite", name=NAME)
    for check in result.checks:
        case = SubElement(suite, "testcase", classname=NAME, name=check.name)
        if check.outcome != "passed":
            tag = "failure" if check.outcome == "failed" else "skipped"
            SubElement(case, tag, message=printable(check.detail))
    if not result.passed and suite.find("*/failure") is None:
        case = SubElement(suite, "testcase", classname=NAME, name="run")
        SubElement(case, "error", message=printable(str(result.failure)))
    counted = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {key: str(len(suite.findall(path))) for key, path in counted.items()}
    lines = (printable(f"{label:<12} {text}") for label, text in summary_lines(result))
    SubElement(suite, "system-out").text = "\n".join(lines)
    suites = Element("testsuites")
    suites.append(suite)
    indent(suites)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(suites, "unicode")}\n'
