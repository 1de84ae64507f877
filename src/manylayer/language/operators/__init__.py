"""The operator table, read by the parser, printer, evaluator, blame, search and exports.

To add an operator, add one record to the module of its family, and name it in docs/language.md.
"""

from manylayer.language.operators import dates, logic, numbers, periods, text, times
from manylayer.language.operators.operator import Operator

FAMILIES = (numbers, logic, dates, periods, times, text)

OPERATORS: dict[str, Operator] = {
    operator.name: operator for family in FAMILIES for operator in family.OPERATORS
}
