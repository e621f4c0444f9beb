-- +goose Up
INSERT INTO accounts (name) VALUES ('treasury');
