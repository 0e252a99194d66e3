"""What a name means where it is written: whose it is, and whether it is read during the steps or after."""

from simkit.files.rules import SIDES
from simkit.formula.syntax import Name
from simkit.graph.column import Column
from simkit.graph.values import ENCOUNTER, Many, Owner, Single, Value
from simkit.graph.work import Work


def read_name(work: Work, at: Name) -> tuple[Value, bool]:
    """The value, and whether it is the owning member's own."""
    column = _column(work, at)
    owner = work.owner
    if not at.owner and not at.members:
        if column.scope == "encounter":
            return column.values[ENCOUNTER], False
        if column.scope == "side" and owner.side is not None:
            return column.values[Owner(owner.side)], False
        if owner.member is not None:
            return column.values[owner], True
    elif column.scope == ("member" if at.members else "side"):
        return _of_others(work, at, column), False
    raise _wrong_owner(work, at, column.scope)


def _column(work: Work, at: Name) -> Column:
    encounter = work.encounter
    if not at.key and not at.members:
        raise work.error(at, f"`{at.owner}` needs a name after it", f"as in `{at.owner}.surprised`")
    key = at.key or "place"
    if column := (work.stepped and encounter.in_step.get(key)) or encounter.columns.get(key):
        return column
    if work.path == "start":
        raise work.error(
            at, f"`start` cannot read `{key}`, which belongs to the steps", "read names from outside"
        )
    if work.stepped:
        raise work.error(at, f"`{key}` is known only after the steps")
    advice = (
        f"outside the repeat, use `total({key})`, `ever({key})` or `last({key})`\n"
        "`last` sees the states as the last step began; for their final values, write the formula outside"
    )
    raise work.error(
        at,
        f"`{key}` has a new value in each step",
        "outside the repeat, use `steps`" if key == "step" else advice,
    )


def _of_others(work: Work, at: Name, column: Column) -> Value:
    if at.owner == "sides":
        if at.members:
            raise work.error(at, "there are no lists of lists", "use `party.members` and `monsters.members`")
        both = [_entry(work, at, column.values[Owner(side)]) for side in (0, 1)]
        return Many(tuple(work.alike(at, both)), work.graph.const(2), work.graph.false)
    side = _side(work, at)
    if not at.members:
        return column.values[Owner(side)]
    if side not in column.lists:
        members = [_entry(work, at, column.values[owner]) for owner in work.encounter.cast.members[side]]
        size = work.encounter.cast.sizes[side]
        column.lists[side] = Many(tuple(work.alike(at, members)), size.node, size.fault)
    return column.lists[side]


def _entry(work: Work, at: Name, value: Value) -> Single:
    if isinstance(value, Many):
        raise work.error(
            at,
            f"`{at.key}` is itself a list, and there are no lists of lists",
            f"first name one value from it, such as `sum({at.key})` or `{at.key}[1]`",
        )
    return value


def _side(work: Work, at: Name) -> int:
    if at.owner in SIDES:
        return SIDES.index(at.owner)
    if work.owner.side is None:
        rest = ".".join(filter(None, ("members" * at.members, at.key)))
        raise work.error(
            at,
            f"`{work.formula.quote(at)}` does not say which side, and this is an encounter's formula",
            f"write `party.{rest}` or `monsters.{rest}`",
        )
    return work.owner.side ^ (at.owner == "foe")


def _wrong_owner(work: Work, at: Name, scope: str) -> Exception:
    key = at.key
    side = at.owner if at.owner not in ("", "sides") else "party" if work.owner.side is None else ""
    if scope == "encounter":
        return work.error(at, f"`{key}` belongs to the whole encounter", f"write `{key}` alone")
    if scope == "side":
        spelling = f"`{side}.{key}`" if side else f"`{key}`"
        if not at.owner and work.owner.side is None:
            spelling = f"`party.{key}` or `monsters.{key}`"
        return work.error(at, f"`{key}` belongs to a side", f"write {spelling}")
    members = f"{side}.members.{key}".lstrip(".")
    advice = f"`{members}` lists them: use it with `max(…)`, `sum(…)`, `count(…)`, `any(…)` or `[1]`"
    return work.error(at, f"`{key}` belongs to each member", advice)
