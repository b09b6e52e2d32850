"""Series in time: their calendar, their lags, and a model that is judged by backtests."""
