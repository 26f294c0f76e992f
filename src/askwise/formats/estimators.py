"""The stored fields that all fitted estimators share."""

FITTED = "feature_names_in_ n_features_in_ classes_ encoder_ origin_ summary_ member_"
