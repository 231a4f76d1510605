"""Folding a network, on a small domain, into the few gates that may switch there.

Almost every gate keeps its state on such a domain. So every value is an affine form in a few *variables*: the
inputs, the constant 1, and one for each *open* gate, which may switch. Pushing a row of coefficients for each
variable through the stages, once, leaves a network of the open gates alone. What rounding loses on the way becomes a
bounded disturbance of each unit of that network.

``sweep.py`` does the pushing for both searches, in blocks of rows (``blocks.py``). Two things plug into it.

- An arithmetic (``arithmetic.py``). A window uses fixed point, which carries its own errors, or bare float64. The
  verifier uses float64, and keeps a bound on the error beside it (``running_error.py``).
- A rule that closes gates. That of a window (``window.py``, ``gates.py``) uses a zonotope (``zonotope.py``), which
  suits few coordinates. That of the verifier (``_verify/batches/fold.py``) uses CROWN, which suits many.

``network.py`` writes a window's fold as stages, and ``forecast.py`` says beforehand what it will cost.
``guards.py`` cuts a fold to one cell of the search tree.
"""
