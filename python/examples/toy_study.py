"""Do the nominal intervals cover at 5/ab? Runs toys, here or on a Dask cluster."""

import numpy as np

import semilep

# Add `client=distributed.Client(...)` to spread the same toys over a cluster.
result = semilep.toys(500, luminosity=5000, method="folded", seed=7)
print(result)

masses = result.columns["pole_mass"]
low, median, high = np.nanpercentile(masses, [16, 50, 84])
print(f"\nThe central 68% of the fitted masses: {low:.3f} to {high:.3f} GeV")
print(f"median {median:.4f} GeV, truth {result.pole_mass.truth:.4f} GeV")
