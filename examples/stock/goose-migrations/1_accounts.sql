-- +goose Up
CREATE TABLE accounts (id serial PRIMARY KEY, name text NOT NULL);
