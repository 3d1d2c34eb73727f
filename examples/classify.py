"""Score k-NN on a file whose last column is the label, such as iris.data or phishing.data, and explain one answer."""

import sys

import nearkin as nk

rows = nk.read(sys.argv[1])
label = rows.columns[-1]
print(nk.evaluate(nk.KNN(), rows, label))

model = nk.KNN().fit(rows[1:], label)
print(model)
print(f"The first row, which is {rows[label][0]}, is predicted as", model.explain(rows[:1])[0])
