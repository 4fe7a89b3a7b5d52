"""The normal form: a sum of rational multiples of products of atoms.

One promise holds throughout. Wherever an expression is defined and the facts in scope hold, its
form is defined and has the same value. Equal forms are equal values; the converse may fail.
"""
