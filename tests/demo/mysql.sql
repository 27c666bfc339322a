CREATE TABLE customers (
    customer_id INT PRIMARY KEY,
    name VARCHAR(60) NOT NULL,
    profile JSON
);

CREATE TABLE orders (
    order_id INT PRIMARY KEY,
    customer_id INT NOT NULL,
    status ENUM('pending', 'paid', 'shipped') NOT NULL,
    amount DECIMAL(8, 2) NOT NULL,
    placed_at TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP
);

CREATE TABLE page_views (
    view_id BIGINT PRIMARY KEY,
    customer_id INT NOT NULL,
    path VARCHAR(100) NOT NULL
);

INSERT INTO customers VALUES
    (1, 'Amara Okafor', '{"city": "Lagos", "newsletter": true}'),
    (2, 'Zoë Lindqvist', '{"city": "Malmö"}'),
    (3, '佐藤 花子', NULL);

INSERT INTO orders (order_id, customer_id, status, amount) VALUES
    (104, 1, 'paid', 9.50),
    (105, 3, 'pending', 22.00),
    (106, 2, 'pending', 14.00);

INSERT INTO page_views
WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 199)
SELECT a.i * 200 + b.i, 1 + b.i % 3, CONCAT('/products/', a.i) FROM n AS a, n AS b;

CREATE TABLE members (
    customer_id INT PRIMARY KEY,
    tier VARCHAR(10) NOT NULL,
    card CHAR(16) NOT NULL,
    birthday DATE
);

INSERT INTO members VALUES
    (1, 'silver', '4000000000001881', '1990-04-12'),
    (2, 'gold', '5100000000004444', NULL);
