package signin

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"
)

// A Dialect is the kind of a database.
type Dialect string

// The dialects. MySQL also stands for MariaDB.
const (
	PostgreSQL Dialect = "postgresql"
	MySQL      Dialect = "mysql"
	SQLite     Dialect = "sqlite"
)

// table is named for the version of its layout.
const table = "mcp_signin_v1"

const columns = "id, owner, version, expires, data"

// schema returns the statements that make the table, or nil for an unknown dialect.
func (d Dialect) schema() []string {
	const create = "CREATE TABLE IF NOT EXISTS " + table
	switch d {
	case PostgreSQL, SQLite:
		return []string{
			create + " (id VARCHAR(80) NOT NULL PRIMARY KEY, owner VARCHAR(80) NOT NULL, version BIGINT NOT NULL, expires BIGINT NOT NULL, data TEXT NOT NULL)",
			"CREATE INDEX IF NOT EXISTS " + table + "_owner ON " + table + " (owner)",
			"CREATE INDEX IF NOT EXISTS " + table + "_expires ON " + table + " (expires)",
		}
	case MySQL:
		return []string{
			create + " (id VARBINARY(80) NOT NULL PRIMARY KEY, owner VARBINARY(80) NOT NULL, version BIGINT NOT NULL, expires BIGINT NOT NULL, data MEDIUMBLOB NOT NULL, INDEX (owner), INDEX (expires)) ENGINE=InnoDB",
		}
	}
	return nil
}

// A sqlStore needs no transaction, as each of its methods is one statement.
type sqlStore struct {
	db      *sql.DB
	dialect Dialect

	get, list, insert, update, remove, sweep string
}

// OpenSQL returns a Store in the table mcp_signin_v1 of the app's database, and
// makes that table if it is missing. db must reach the primary, and stays the app's to close.
func OpenSQL(ctx context.Context, db *sql.DB, dialect Dialect) (Store, error) {
	if db == nil || dialect.schema() == nil {
		return nil, errors.New("signin: OpenSQL needs a database, and the dialect signin.PostgreSQL, signin.MySQL or signin.SQLite")
	}
	const into = "INTO " + table + " (" + columns + ") VALUES (?, ?, ?, ?, ?)"
	insert := "INSERT " + into + " ON CONFLICT (id) DO NOTHING"
	if dialect == MySQL {
		insert = "INSERT IGNORE " + into
	}
	s := &sqlStore{
		db: db, dialect: dialect,
		get:    dialect.bind("SELECT " + columns + " FROM " + table + " WHERE id = ?"),
		list:   dialect.bind("SELECT " + columns + " FROM " + table + " WHERE owner = ?"),
		insert: dialect.bind(insert),
		update: dialect.bind("UPDATE " + table + " SET version = ?, expires = ?, data = ? WHERE id = ? AND version = ?"),
		remove: dialect.bind("DELETE FROM " + table + " WHERE id = ?"),
		sweep:  dialect.bind("DELETE FROM " + table + " WHERE expires < ?"),
	}
	if err := s.prepare(ctx); err != nil {
		return nil, fmt.Errorf("signin: the table %s cannot be used or made in %s: %w", table, dialect, err)
	}
	return s, nil
}

// bind writes a statement's placeholders in the dialect's way.
func (d Dialect) bind(statement string) string {
	for n := 1; d == PostgreSQL && strings.Contains(statement, "?"); n++ {
		statement = strings.Replace(statement, "?", "$"+strconv.Itoa(n), 1)
	}
	return statement
}

// prepare changes nothing if the table is there, so the app needs no right to make one.
func (s *sqlStore) prepare(ctx context.Context) error {
	if _, err := s.Get(ctx, "probe"); err == nil {
		return nil
	}
	for _, statement := range s.dialect.schema() {
		_, err := s.exec(ctx, statement)
		if err != nil { // in PostgreSQL, one of two replicas that start together fails once
			_, err = s.exec(ctx, statement)
		}
		if err != nil {
			return err
		}
	}
	_, err := s.Get(ctx, "probe")
	return err
}

func (s *sqlStore) Get(ctx context.Context, key string) (*Record, error) {
	found, err := s.query(ctx, s.get, key)
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

func (s *sqlStore) List(ctx context.Context, owner string) ([]Record, error) {
	return s.query(ctx, s.list, owner)
}

func (s *sqlStore) Put(ctx context.Context, r Record) (bool, error) {
	if r.Version == 1 {
		return s.exec(ctx, s.insert, r.Key, r.Owner, r.Version, r.Expires.Unix(), string(r.Value))
	}
	return s.exec(ctx, s.update, r.Version, r.Expires.Unix(), string(r.Value), r.Key, r.Version-1)
}

func (s *sqlStore) Delete(ctx context.Context, key string) error {
	_, err := s.exec(ctx, s.remove, key)
	return err
}

func (s *sqlStore) DeleteExpired(ctx context.Context, now time.Time) error {
	_, err := s.exec(ctx, s.sweep, now.Unix())
	return err
}

// exec reports whether the statement changed a row.
func (s *sqlStore) exec(ctx context.Context, statement string, args ...any) (bool, error) {
	return withRetries(ctx, func() (bool, error) {
		result, err := s.db.ExecContext(ctx, statement, args...) //nolint:gosec // the statements are ours
		if err != nil {
			return false, err
		}
		n, err := result.RowsAffected()
		return n > 0, err
	})
}

func (s *sqlStore) query(ctx context.Context, statement, arg string) ([]Record, error) {
	return withRetries(ctx, func() (found []Record, _ error) {
		rows, err := s.db.QueryContext(ctx, statement, arg) //nolint:gosec // the statements are ours
		if err != nil {
			return nil, err
		}
		defer rows.Close()
		for rows.Next() {
			var r Record
			var expires int64
			if err := rows.Scan(&r.Key, &r.Owner, &r.Version, &expires, &r.Value); err != nil {
				return nil, err
			}
			r.Expires = time.Unix(expires, 0)
			found = append(found, r)
		}
		if err := rows.Err(); err != nil {
			return nil, err
		}
		return found, nil
	})
}

// withRetries runs a statement again while it loses to others, for at most storeTimeout.
func withRetries[T any](ctx context.Context, run func() (T, error)) (T, error) {
	deadline := time.Now().Add(storeTimeout)
	for {
		result, err := run()
		if err == nil || !isContention(err) || time.Now().After(deadline) {
			return result, err
		}
		select {
		case <-time.After(rand.N(20 * time.Millisecond)): //nolint:gosec // only to spread the retries
		case <-ctx.Done():
			return result, err
		}
	}
}

// isContention knows the errors after which a statement has changed nothing. It goes
// by their text, as their types are the drivers'.
func isContention(err error) bool {
	text := strings.ToLower(err.Error())
	return strings.Contains(text, "is locked") || strings.Contains(text, "deadlock") || strings.Contains(text, "could not serialize")
}
