"""The forecasting models, behind one interface."""
