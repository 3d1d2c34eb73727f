"""1% of people use a drug, and a test is right 95% of the time. What does a positive result mean?"""

import polars as pl

import nearkin as nk

once = nk.posterior(0.01, [0.95, 0.05])
print(f"After one positive test: {once:.3f}")
print(f"After a second, independent one: {nk.posterior(once, [0.95, 0.05]):.3f}")

# The same from examples: a trial with as many users as others, and the population's shares as priors.
trial = pl.DataFrame(
    {"test": ["positive", "negative"] * 2, "who": ["user", "user", "other", "other"], "people": [9500, 500, 500, 9500]}
)
model = nk.NaiveBayes(priors={"user": 0.01, "other": 0.99}).fit(trial, "who", weights="people")
positive = pl.DataFrame({"test": ["positive"]})
print(f"Learned from a trial: {model.probabilities(positive)[0, model.classes == 'user'][0]:.3f}")
print(model.explain(positive)[0])
