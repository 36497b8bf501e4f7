window: 6
units: 16
sales: data/sales.csv
