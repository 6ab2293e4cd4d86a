"""A validation as JUnit XML, with a test case for each check."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ...hil.validate.result import HilResult
from .summary import summary_lines

NAME = "evoflash.hil"


def junit(result: HilResult) -> str:
    suite = Element("testsuite", name=NAME)
    for check in result.checks:
        case = SubElement(suite, "testcase", classname=NAME, name=check.name)
        if check.outcome != "passed":
            tag = "failure" if check.outcome == "failed" else "skipped"
            SubElement(case, tag, message=_legal(check.detail))
    if not result.passed and suite.find("*/failure") is None:
        case = SubElement(suite, "testcase", classname=NAME, name="run")
        SubElement(case, "error", message=_legal(str(result.failure)))
    counted = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    suite.attrib |= {key: str(len(suite.findall(path))) for key, path in counted.items()}
    lines = (_legal(f"{label:<12} {text}") for label, text in summary_lines(result))
    SubElement(suite, "system-out").text = "\n".join(lines)
    suites = Element("testsuites")
    suites.append(suite)
    indent(suites)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(suites, "unicode")}\n'


def _legal(text: str) -> str:
    """XML has no way to hold most control characters."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
