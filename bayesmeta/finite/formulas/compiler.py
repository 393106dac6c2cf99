"""From the terms of claims to fields, on one problem."""

from collections.abc import Callable, Hashable

from bayesmeta.arithmetic import cost
from bayesmeta.core.errors import TooLarge
from bayesmeta.core.lazy import lazy
from bayesmeta.fields.distinct import DistinctValues
from bayesmeta.fields.evaluator import OVERHEAD, TieBreaker
from bayesmeta.fields.field import LEAST_SLOWNESS, Field
from bayesmeta.finite.formulas.frame import Frame, Plan, Refine
from bayesmeta.finite.formulas.interpreter import Bindings, Interpreter
from bayesmeta.finite.formulas.network import NetworkTables
from bayesmeta.finite.formulas.setting import FiniteSetting, NetworkSetting
from bayesmeta.finite.formulas.setting_fields import SettingFields
from bayesmeta.formula.interpreting import TOO_DEEP, identify
from bayesmeta.formula.scopes import is_index
from bayesmeta.formula.tree import Term, walk

# The meta-learner's names that depend on its training set.
SEEN = frozenset({"S", "posterior", "empirical_risk", "pairs", "pool", "outputs", "tasks"})


class Compiler:
    """`quantity` gives a named scalar as a field, or as its formula. Terms that come to the same
    plan share a frame, and so whatever they have in common is computed once."""

    def __init__(
        self,
        setting: Callable[[], FiniteSetting | NetworkSetting],
        quantity: Callable[[str], Field | Term],
        slowness: int = LEAST_SLOWNESS,
    ) -> None:
        self._setting, self._quantity, self._slowness = setting, quantity, slowness
        self.ties = TieBreaker()
        self.values = DistinctValues(self.ties.reading)
        self._interpreters: dict[Plan, Interpreter] = {}
        self._plans: dict[Hashable, Plan] = {}
        self._quantities: dict[str, Field] = {}
        self._spent = 0

    @lazy
    def tables(self) -> SettingFields:
        setting = self._setting()
        assert isinstance(setting, FiniteSetting)
        return SettingFields(setting)

    @lazy
    def network(self) -> NetworkTables:
        setting = self._setting()
        assert isinstance(setting, NetworkSetting)
        return NetworkTables(setting)

    def field(self, term: Term, parameters: Bindings) -> Field:
        """A term that is not random. Any axes of its field are those of the parameters."""
        self._spent = 0
        try:
            return self.compile(term, parameters)
        except RecursionError:
            raise TooLarge(TOO_DEEP) from None

    def outcomes(self, whole: Term, event: Term, parameters: Bindings) -> tuple[Field, Field]:
        """The `event` of which `whole` is the probability, and the weights of its outcomes."""
        self.field(whole, parameters)
        occurs, space = self.event(whole, event, parameters), self._frame_of(whole).space
        return occurs, space.joint(space.random_axes(occurs))

    def event(self, whole: Term, event: Term, parameters: Bindings) -> Field:
        """The same event again. A parameter may now have another value on each outcome."""
        self._spent = 0
        occurs = self._frame_of(whole).evaluate(event, parameters)
        assert isinstance(occurs, Field)
        return occurs

    def _frame_of(self, whole: Term) -> Interpreter:
        key = _for_any_parameters(whole, dict.fromkeys(whole.facts.free, 0))
        return self._interpreters[self._plans[key]]

    def compile(self, term: Term, bindings: Bindings) -> Field:
        key = _for_any_parameters(term, bindings)
        plan = self._plans.get(key) or Plan(theta_alone=self._theta_alone(term))
        while True:
            if plan not in self._interpreters:
                self._interpreters[plan] = Interpreter(Frame(plan, self.ties), self)
            try:
                found = self._interpreters[plan].evaluate(term, bindings)
            except Refine as finer:
                plan = finer.applied_to(plan)
            else:
                assert isinstance(found, Field)
                self._plans[key] = plan
                return found

    def _theta_alone(self, term: Term) -> bool:
        used = [(node.args[0].op, node.value.name) for node in walk(term) if node.op == "variable"]
        if not used or self.tables.setting.theta_support is None:
            return False
        return not any(who == "training" or (who == "meta" and name in SEEN) for who, name in used)

    def quantity(self, name: str) -> Field:
        if name not in self._quantities:
            found = self._quantity(name)
            self._quantities[name] = self.compile(found, {}) if isinstance(found, Term) else found
        return self._quantities[name]

    def spend(self, cells: int) -> None:
        """Count what is compiled, so that a long sum is refused before its end."""
        self._spent += cells + OVERHEAD // LEAST_SLOWNESS
        cost.require_at(self._slowness, "its terms", cells=cells, work=self._spent)


def _for_any_parameters(term: Term, bindings: Bindings) -> Hashable:
    return identify(term, {name: x if is_index(name) else 0 for name, x in bindings.items()})
