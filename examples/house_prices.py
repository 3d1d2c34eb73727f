"""Price a district by the districts most like it. Give it the California housing.csv."""

import sys

import nearkin as nk

PRICE = "median_house_value"

districts = nk.read(sys.argv[1]).sample(fraction=1, shuffle=True, seed=0)
train, test = districts[4_000:], districts[:4_000]
print("Every column counting the same:", nk.evaluate(nk.KNN(metric="euclidean"), train, PRICE, test=test))
print("With learned weights:", nk.evaluate(nk.KNN(), train, PRICE, test=test))

model = nk.KNN(k=5).fit(train, PRICE)
print("Weights:", {name: round(share, 2) for name, share in model.weights.items()})
print(f"A district worth {test[PRICE][0]:.0f} is priced at", model.explain(test[:1])[0])
