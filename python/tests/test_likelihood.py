"""iminuit, as an independent minimiser, finds what `analyze` finds."""

import pickle

import numpy as np
import pytest
from iminuit import Minuit

import semilep


@pytest.mark.parametrize("method", ["ratio", "asymmetry", "moments", "likelihood"])
def test_iminuit_finds_the_pole_and_its_intervals(events, method):
    result = semilep.analyze(events, method=method, nominal=True)
    likelihood = semilep.Likelihood(events, method=method)
    fit = Minuit(likelihood, mass=2.15, width=0.25)
    fit.tol = 1e-3
    assert fit.migrad().minos().valid
    # The unbinned `chi2` is read from an interpolated profile, and a call refits exactly.
    exact = likelihood(result.pole.mass, result.pole.width)
    assert fit.fval == pytest.approx(
        exact if method == "likelihood" else result.pole.chi2, abs=1e-3
    )
    for name, error in fit.merrors.items():
        interval, value = result.pole[f"{name}_interval"], fit.values[name]
        assert [value + error.lower, value, value + error.upper] == pytest.approx(
            [interval.lower, result.pole[name], interval.upper], abs=0.03 * error.upper
        )


def test_the_fitted_curve_gives_the_minimum(events):
    pole = semilep.analyze(events).pole
    likelihood = semilep.Likelihood(events)
    curve = np.array([(point.mass, point.delta0_deg) for point in pole.curve])
    delta0 = np.interp(likelihood.masses, *curve.T)
    assert likelihood.at_phase_shift(delta0) == pytest.approx(pole.chi2, abs=0.05)
    assert likelihood.at_phase_shift(delta0 + 10) > pole.chi2 + 4


def test_a_likelihood_pickles_and_refuses_nonsense(events):
    own = events | {"chi": events["chi"].copy()}
    likelihood = semilep.Likelihood(own, method="moments")
    own["chi"][:] = 0
    assert pickle.loads(pickle.dumps(likelihood))(2.1, 0.2) == likelihood(2.1, 0.2)
    with pytest.raises(semilep.InputError, match="positive"):
        likelihood(2.1, 0)
    with pytest.raises(semilep.InputError, match="one for each mass"):
        likelihood.at_phase_shift([1, 2])


def test_the_reference_has_the_value_that_analyze_gives_it(events):
    few = {name: values[:600] for name, values in events.items()}
    result = semilep.analyze(
        few, method="likelihood", reference=(2.343, 0.229), nominal=True
    )
    value = semilep.Likelihood(few, method="likelihood")(2.343, 0.229)
    assert value - result.pole.chi2 == pytest.approx(result.reference.delta_chi2)


def test_a_likelihood_checks_its_events(events):
    with pytest.raises(semilep.InputError, match="zero"):
        semilep.Likelihood({**events, "weight": -np.ones(len(events["chi"]))})
    with pytest.raises(semilep.InputError, match="tau"):
        semilep.Likelihood(semilep.generate(500, model=semilep.Model(lepton="tau")))
