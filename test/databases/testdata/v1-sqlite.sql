CREATE TABLE mcp_signin_v1 (id VARCHAR(80) NOT NULL PRIMARY KEY, owner VARCHAR(80) NOT NULL, version BIGINT NOT NULL, expires BIGINT NOT NULL, data TEXT NOT NULL);
CREATE INDEX mcp_signin_v1_owner ON mcp_signin_v1 (owner);
CREATE INDEX mcp_signin_v1_expires ON mcp_signin_v1 (expires);
INSERT INTO mcp_signin_v1 VALUES ('grant:1', 'ann', 7, 4102444800, '{"format":1}');
