"""One name's value for each of its owners."""

from dataclasses import dataclass, field

from simkit.graph.values import Many, Owner, Single, Value


@dataclass(frozen=True, slots=True, eq=False)
class Column:
    scope: str
    values: dict[Owner, Value]
    lists: dict[int, Many] = field(default_factory=dict)  # each side's members, once they are asked for


@dataclass(frozen=True, slots=True, eq=False)
class Cast:
    """Who may be in the encounter. Where a head count is rolled, the members past it are absent."""

    members: tuple[tuple[Owner, ...], tuple[Owner, ...]]
    sizes: tuple[Single, Single]

    def owners(self, scope: str) -> tuple[Owner, ...]:
        if scope == "member":
            return self.members[0] + self.members[1]
        return (Owner(0), Owner(1)) if scope == "side" else (Owner(),)
