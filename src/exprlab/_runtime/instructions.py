"""The machine code of the operations in `bits`. The disk cache does not notice edits to it."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

from exprlab._runtime.bits import ROW_BYTES


class _Row(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(name=f"Row({dtype})")


@register_model(_Row)
class _RowModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, row: _Row) -> None:
        element = manager.lookup(row.dtype).get_value_type()
        super().__init__(manager, row, ir.VectorType(element, ROW_BYTES * 8 // row.dtype.bitwidth))


def _operation(typer: Callable[..., Any]) -> Callable[..., Any]:
    compiled: Callable[..., Any] = intrinsic(typer)
    return compiled


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    pointer = context.get_value_type(_Row(signature.args[0].dtype)).as_pointer()
    return builder.gep(builder.bitcast(array.data, pointer), [arguments[1]])


def _compare(builder: Any, row: _Row, operator: str, left: Any, right: Any) -> Any:
    return (builder.fcmp_ordered if row.is_float else builder.icmp_signed)(operator, left, right)


@_operation
def popcount(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _c, builder, _s, words: builder.ctpop(words[0])


@_operation
def anywhere(_: Any, flag: Any) -> Any:
    return flag(flag), lambda _c, _b, _s, flags: flags[0]


@_operation
def load_row(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return _Row(array.dtype)(array, types.int64), generate


@_operation
def store_row(_: Any, array: Any, index: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)
        return context.get_dummy_value()

    return types.none(array, types.int64, _Row(array.dtype)), generate


@_operation
def add_rows(_: Any, left: Any, right: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, rows: Any) -> Any:
        return (builder.fadd if left.is_float else builder.add)(*rows)

    return left(left, left), generate


@_operation
def subtract_rows(_: Any, left: Any, right: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, rows: Any) -> Any:
        return (builder.fsub if left.is_float else builder.sub)(*rows)

    return left(left, left), generate


@_operation
def absolute_row(_: Any, row: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, rows: Any) -> Any:
        zero = ir.Constant(rows[0].type, None)
        negated = (builder.fsub if row.is_float else builder.sub)(zero, rows[0])
        return builder.select(_compare(builder, row, "<", rows[0], zero), negated, rows[0])

    return row(row), generate


@_operation
def any_at_least(_: Any, left: Any, right: Any) -> Any:
    def generate(_context: Any, builder: Any, _signature: Any, rows: Any) -> Any:
        bits = ir.IntType(rows[0].type.count)
        mask = builder.bitcast(_compare(builder, left, ">=", *rows), bits)
        return builder.icmp_unsigned("!=", mask, bits(0))

    return types.boolean(left, left), generate
