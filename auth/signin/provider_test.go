package signin_test

import (
	"context"

	"github.com/mcpmount/mcpmount/auth/signin"
)

func admitAll(_ context.Context, account signin.Account) (*signin.User, error) {
	return &signin.User{Subject: account.Subject, Name: account.Name}, nil
}
