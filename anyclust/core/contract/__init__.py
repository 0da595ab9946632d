"""The primitives: pure functions of one block and a model, which a backend may speed up.

They come in families, with a module here for each. A backend is a package with modules of the same
names. It may leave out any family or function that the portable form serves as well.

A model is finite, lives in `block.space.wide`, and is never changed afterwards, so a memo may hold
on to it. Results are in the same space. A row that holds NaN, or whose arithmetic overflows, raises
nothing, because that would make a GPU wait; each primitive says how it shows.
"""
