"""Writes a sample with muons to events.h5, and reads it and its model back with h5py."""

import h5py

import semilep

model = semilep.Model(lepton="mu")
semilep.export(100_000, "events.h5", model=model, frame="belle2", force=True)

with h5py.File("events.h5") as file:
    stored = semilep.Model.from_toml(file.attrs["model"])
    energy = file["events/l_E"][:]
print(f"{len(energy)} muons, with a mean energy of {energy.mean():.2f} GeV at Belle II")
print(f"the file holds the model: {stored == model}")
