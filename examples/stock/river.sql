CREATE TABLE orders (id text PRIMARY KEY);
CREATE TABLE shipments (of_order text REFERENCES orders);
