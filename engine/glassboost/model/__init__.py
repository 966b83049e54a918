"""The trained model: trees as flat arrays, prediction, SHAP and the file format."""
