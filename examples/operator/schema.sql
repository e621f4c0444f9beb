CREATE TABLE accounts (
    id         bigserial PRIMARY KEY,
    tenant_uid text UNIQUE,
    name       text NOT NULL,
    tier       text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);
