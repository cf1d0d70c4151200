"""How many replicas does the bootstrap of a sample need?"""

import semilep

events = semilep.generate(20_000, seed=3)
result = semilep.bootstrap(events, replicas=1000)

print("precision  replicas for the asymmetries' errors")
for row in result.replicas_needed:
    print(f"{row.precision:9.0%}  {row.asymmetry_errors}")
