from derive.evaluator.scalars import Unsupported


def infinite_sum(*args):
    raise Unsupported("the evaluator has no rule for an infinite sum")


infinite_product = infinite_sum
