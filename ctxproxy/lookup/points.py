"""A REF as steps, and as a point in time."""

from dataclasses import dataclass, field

from ctxproxy.errors import CtxproxyError
from ctxproxy.history import refs
from ctxproxy.history.model import STEP_KINDS, Node, Session
from ctxproxy.lookup.sessions import IMPORTED
from ctxproxy.store import Store


@dataclass
class Point:
    label: str
    """Such as "before turn 3"."""
    head: str | None
    """The last node before it."""
    mark: int | None = None
    """Changes to the files past this span came later. None where the files of that time are not known."""
    snapshot: str | None = None
    """The whole folder at that time, where a snapshot was taken just then."""
    no_files: str | None = None
    """Why there is no `snapshot`. With a `mark` all the same, only some of the later changes are known."""
    git_head: str | None = None
    next_step: Node | None = None
    is_from_export: bool = False
    imported: list[str] = field(default_factory=list)
    """Later steps that ran in another folder, and whose changes a fork or a pick brought here."""


def named_nodes(store: Store, session: Session, ref: str) -> list[Node]:
    """The steps of a turn, or one frame of any kind."""
    name = ref.removesuffix("+")
    if not refs.is_numbered(name):
        if node := store.nodes.find(name):
            return [node]
        if mark := store.marks.find(session.workspace, name):
            if steps := refs.steps_of(store.nodes.path(mark.node)):
                return steps[-1:]
            raise CtxproxyError(f"The mark {name} comes before any step, so it names no frame.")
    return refs.numbered_steps(store.nodes.path(session.head), name)


def point_of(store: Store, session: Session, ref: str) -> Point:
    name = ref.removesuffix("+")
    if mark := store.marks.find(session.workspace, name):
        head = mark.node if mark.session == session.id else session.base
        if mark.snapshot is None:
            return Point(f"at mark {name}", head, no_files="the mark has no snapshot")
        return Point(f"at mark {name}", head, mark.mark, mark.snapshot, git_head=mark.git_head)
    steps = named_nodes(store, session, name)
    _require_step(steps[0])
    is_turn = "." not in name and refs.is_numbered(name)
    if not ref.endswith("+"):
        first = steps[0]
        label = f"before turn {first.turn}" if first.starts_turn else f"before step {first.ref}"
        return _at_or_near(store, session, first, Point(label, first.parent, next_step=first))
    last = steps[-1]
    point = Point(f"after turn {last.turn}" if is_turn else f"after step {last.ref}", last.id)
    branch = refs.steps_of(store.nodes.path(session.head))
    later = branch[[step.id for step in branch].index(last.id) + 1 :] if any(s.id == last.id for s in branch) else []
    if later:
        point.next_step = later[0]
        return _at_or_near(store, session, later[0], point)
    _at(store, session, last, point)
    point.snapshot, point.imported = snapshot_after(store, last), point.imported[1:]
    return point


def snapshot_after(store: Store, step: Node) -> str | None:
    """The folder once a step's tools had finished."""
    if spans := store.spans.of_steps([step.id]):
        return spans[-1].after
    frame = store.frames.find(step.id)
    return frame.snapshot if frame else None


def _at_or_near(store: Store, session: Session, step: Node, point: Point) -> Point:
    """A step with no snapshot does not keep the others' changes from being taken back."""
    if _at(store, session, step, point).snapshot or point.is_from_export:
        return point
    branch = refs.steps_of(store.nodes.path(session.head))
    at = next((at for at, each in enumerate(branch) if each.id == step.id), None)
    if at is None:
        return point
    # All that this step changed comes after the snapshot of the step before it.
    before = [each for each in branch[:at] if each.kind == "main"][-1:]
    for other in (*before, *branch[at + 1 :]):
        near = _at(store, session, other, Point(point.label, point.head))
        if near.mark is not None:
            point.mark, point.git_head = near.mark, near.git_head
            point.imported = near.imported[other in before :]
            break
    return point


def _at(store: Store, session: Session, step: Node, point: Point) -> Point:
    """Gives the point the files of the moment when this step's request was made."""
    frame = store.frames.find(step.id)
    if frame is None:
        point.no_files = f"turn {step.turn} was made without ctxproxy"
        return point
    if frame.snapshot is None:
        point.no_files = f"step {step.ref} has no snapshot: {frame.no_snapshot or 'it is still being taken'}"
        return point
    point.mark, point.snapshot, point.git_head = frame.mark, frame.snapshot, frame.git_head
    point.is_from_export = frame.proxy == IMPORTED
    if point.is_from_export and session.fork != "folder":
        point.mark, point.no_files = None, f"step {step.ref} came from an export, and changed no file here"
    elif step.workspace != session.workspace:
        _import(store, session, step, point)
    return point


def _import(store: Store, session: Session, step: Node, point: Point) -> None:
    """The files of a step that ran elsewhere: as the fork or pick that brought it left them, less its later steps."""
    for operation in reversed(store.rules.operations(session.id)):
        if operation.kind not in ("fork", "pick"):
            continue
        brought = [node.id for node in store.nodes.path(operation.view_after.head)]
        if step.id in brought:
            # A pick keeps the changes of the steps that it drops. Before the pick, nothing tells the model of them.
            strays = operation.details.get("strays", [])
            point.mark, point.imported = operation.end_mark, brought[brought.index(step.id) :] + strays
            return
    point.mark, point.no_files = None, f"step {step.ref} ran in another folder, {step.workspace}"


def _require_step(node: Node) -> None:
    if node.kind in STEP_KINDS:
        return
    instead = f"Its step is {node.origin}." if node.origin else "`ctxproxy frames` lists the steps."
    raise CtxproxyError(f"Frame {node.id} is a {node.kind} call and no step of the conversation. {instead}")
