"""The recipe as published: energy entropy, MFCCs, a Gaussian discriminant and an SVM."""
