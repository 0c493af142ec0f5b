CREATE TABLE mcp_signin_v1 (id VARBINARY(80) NOT NULL PRIMARY KEY, owner VARBINARY(80) NOT NULL, version BIGINT NOT NULL, expires BIGINT NOT NULL, data MEDIUMBLOB NOT NULL, INDEX (owner), INDEX (expires)) ENGINE=InnoDB;
INSERT INTO mcp_signin_v1 VALUES ('grant:1', 'ann', 7, 4102444800, '{"format":1}');
