"""The thresholds of solving by components."""

# Components in order. `kernels/graph/iteration.py` has the budgets within one component.
SAMPLED_STATES = 1000  # whose rows stand for the model's shape
ONE_DIRECTION = 0.9  # if so many steps rise, or fall, in the states' order, components are likely
NARROW_ROW_OUTCOMES = 3  # under this mean, even a component that is most of the model is swept
SHARED_COMPONENTS = 0.25  # threads pay if all but the largest component hold so many of the states
COMPONENT_SWEEPS = 50  # the work of a component, in deciding on threads

# Order of value.
NEARLY_CERTAIN = 0.95  # the mean probability of a row's likeliest step
BY_VALUE_DISCOUNT = 0.9  # under this, a few sweeps are quicker

# A relative tolerance.
UNIFORM_RANGE = 1e-3  # one accuracy serves all states unless some need so much less of a residual
SCALE_STEP = 1e-9  # a round of refinement shrinks the largest open residual by this factor
SCALE_ROUNDS = 80
