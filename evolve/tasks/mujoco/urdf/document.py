"""Reads a URDF file, and hands MuJoCo the part of it that describes the mechanism."""

import re
from pathlib import Path, PurePosixPath
from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder, tostring
from xml.parsers import expat

import mujoco

from .....common.errors import InputError
from ..assets import absolute, find_mesh
from ..limits import MAX_ELEMENTS, require_at_most

XACRO = "this is a xacro file, not yet URDF. Expand it first: xacro FILE > robot.urdf"
_DECLARATION = re.compile(r"<\?xml.*?\?>")  # many real ones are misplaced or wrong
_ROS_DEFAULT = re.compile(r"\$\(optenv\s+\w+\s+([^)]*)\)")
_MESH_FORMATS = (".stl", ".obj")
_LINE = "evoflash_line"
_DEEPEST = 50


def parse(text: str) -> Element:
    """Without namespaces, since Gazebo's tags use prefixes that they never declare."""
    builder, parser, open_tags = TreeBuilder(), expat.ParserCreate(), list[str]()

    def start(tag: str, attributes: dict[str, str]) -> None:
        open_tags.append(tag)
        require_at_most(len(open_tags), _DEEPEST, "levels of nested tags")
        builder.start(tag, attributes | {_LINE: str(parser.CurrentLineNumber)})

    parser.StartElementHandler, parser.EndElementHandler = start, lambda _: builder.end(open_tags.pop())
    try:
        parser.Parse(_ROS_DEFAULT.sub(r"\1", _DECLARATION.sub("", text, count=1)), True)
    except expat.ExpatError as error:
        raise InputError(f"it is not valid XML: {error}") from error
    robot = builder.close()
    if any(_is_xacro(element) for element in robot.iter()):
        raise InputError(XACRO)
    require_at_most(len(robot.findall("link")), MAX_ELEMENTS["bodies"], "links")
    return robot


def _is_xacro(element: Element) -> bool:
    return element.tag.startswith("xacro:") or any("${" in value for value in element.attrib.values())


def bare_spec(robot: Element, folder: Path) -> Any:
    """Links, joints and solids, still with no motors and fixed to the world."""
    _cut_loose(robot)
    _choose_solids(robot)
    files = _name_meshes(robot, folder)
    kept = Element("robot", robot.attrib)
    kept.extend(part for part in robot if part.tag in ("material", "link", "joint", "mujoco"))
    spec = _parsed_by_mujoco(kept)
    spec.strippath, spec.meshdir = False, ""
    for mesh in spec.meshes:
        mesh.file = str(files[mesh.file])
    return spec


def _cut_loose(robot: Element) -> None:
    """A `world` link becomes part of the base, so that its joint still turns the robot upright."""
    names = [link.get("name") for link in robot.findall("link")]
    children = {end.get("link") for end in robot.findall("joint/child")}
    roots = [name for name in names if name not in children]
    if len(roots) != 1:
        found = f"nothing joins {roots[0]!r} and {roots[1]!r}" if roots else "no link is its base"
        raise InputError(f"a robot is one tree of links, but {found}")
    for joint in robot.findall("joint"):
        if joint.get("type") == "floating":
            joint.set("type", "fixed")
    if roots == ["world"]:
        base = "base"
        while base in names:
            base += "_"
        anchors = robot.findall("joint/parent[@link='world']/..")
        for origin in anchors[0].findall("origin") if len(anchors) == 1 else []:
            origin.set("xyz", "0 0 0")
        for end in robot.findall("joint/parent[@link='world']"):
            end.set("link", base)
        robot.findall("link[@name='world']")[0].set("name", base)


def _choose_solids(robot: Element) -> None:
    """Visuals give only their colour, unless the file has nothing else."""
    has_solids = robot.find("link/collision") is not None
    if not has_solids and robot.find("link/visual") is None:
        raise InputError("no link has a <collision> or a <visual>, so nothing could touch the floor")
    for link in robot.findall("link"):
        visuals = link.findall("visual")
        solids = link.findall("collision") if has_solids else visuals
        paint = Element("visual", {_LINE: link.attrib[_LINE]})
        paint.extend([material for visual in visuals for material in visual.findall("material[@name]")][:1])
        for solid in solids:
            solid.tag = "collision"
            solid.attrib.pop("name", None)  # names often repeat, and MuJoCo would print each
        link[:] = [*link.findall("inertial")[:1], paint, *solids]


def _name_meshes(robot: Element, folder: Path) -> dict[str, Path]:
    """MuJoCo takes two meshes with one file name for the same, so each gets a name of its own."""
    hints = [folder / own.attrib["meshdir"] for own in robot.findall("mujoco/compiler[@meshdir]")]
    names = dict[tuple[Path, str | None], str]()
    for mesh in robot.findall("link/collision/geometry/mesh"):
        file = _mesh_file(mesh, [absolute(folder), *hints])
        mesh.set(
            "filename", names.setdefault((file, mesh.get("scale")), f"{file.stem}_{len(names)}{file.suffix}")
        )
    return {name: file for (file, _), name in names.items()}


def _mesh_file(mesh: Element, folders: list[Path]) -> Path:
    name, place = mesh.get("filename", ""), f"line {mesh.get(_LINE)}"
    suffix = PurePosixPath(name).suffix
    if suffix.lower() in _MESH_FORMATS:
        if file := find_mesh(name, *folders):
            return file
        raise InputError(
            f"{place}: cannot find the mesh {name!r}; put it in a folder named meshes beside this file"
        )
    for other in _MESH_FORMATS:
        if file := find_mesh(name.removesuffix(suffix) + other, *folders):
            return file
    raise InputError(
        f"{place}: MuJoCo cannot read the collision mesh {name!r}; save it beside that file as STL, under the same name"
    )


def _parsed_by_mujoco(robot: Element) -> Any:
    """It gets one element a line, so that its complaints can be traced to the lines of the file."""
    for compiler in robot.findall("mujoco/compiler"):
        compiler.attrib.pop("discardvisual", None)
    lines = [element.attrib.pop(_LINE) for element in robot.iter()]
    for element in robot.iter():
        element.text = "\n" * bool(len(element))
        for child in element[:-1]:
            child.tail = "\n"
    try:
        return mujoco.MjSpec.from_string(tostring(robot, "unicode"))
    except ValueError as error:
        raise ValueError(re.sub(r"(?<=, line )\d+", lambda at: lines[int(at[0]) - 1], str(error))) from error
