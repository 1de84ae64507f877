"""The operator table, which parsing, printing, typing, evaluating, blaming and the search read.

To add an operator, add one record to the module of its family, and one line to the manual.
"""

from manylayer.language.operators import dates, logic, numbers, text
from manylayer.language.operators.operator import Operator

OPERATORS: dict[str, Operator] = {
    operator.name: operator
    for family in (numbers, logic, dates, text)
    for operator in family.OPERATORS
}
